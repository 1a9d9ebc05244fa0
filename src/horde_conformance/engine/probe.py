"""A step of a case with its values filled in: one request, ready to send and judge."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..cases.expansion import Aim, Case
from ..cases.loader import base_request
from ..cases.models import Expectation, Json, Premise, Step
from ..cases.overlay import overlay
from ..cases.placeholders import PLACEHOLDER, fill
from .codes import BACKEND_CODES, front_name
from .request import CHAT_PATHS, Request


@dataclass(frozen=True)
class Probe:
    clause: str
    request: Request
    aim: Aim
    expect: Expectation
    wire: Expectation | None
    given: Premise | None
    controls: list[Request] | None  # None stands for the base request.
    capped: bool
    about_model: bool
    generated: bool = False
    repeat: int = 0  # How often this case has already sent this request.

    @property
    def backend_codes(self) -> set[str]:
        """The backend's refusals that this probe is after."""
        return backend_codes(self.expect, self.wire)


def backend_codes(*expectations: Expectation | None) -> set[str]:
    return BACKEND_CODES & {front_name(each.code) for each in expectations if each}


def build_probe(case: Case, step: Step, lookup: Callable[[str], Any]) -> Probe:
    def body(*layers: Json) -> Json:
        return dict(fill(overlay(base_request(), *layers), lookup))

    def in_raw(name: str) -> str:
        value = "$" if name == "$" else lookup(name)
        return json.dumps(value)[1:-1] if isinstance(value, str) else json.dumps(value)

    request = Request(case.route, step.method, str(fill(step.path, lookup)) if step.path else CHAT_PATHS[case.route])
    if step.raw is not None:
        request = Request(case.route, step.method, request.path, PLACEHOLDER.sub(lambda m: in_raw(m[1]), step.raw))
    elif request.may_create_job or step.send:
        request = request.carrying(body(step.send, *case.layers))

    sent = request.body or {}
    streamed = [{"stream": True}] if sent.get("stream") is True else []
    controls = [Request.chat(case.route, body(*streamed, control)) for control in step.controls or ()]
    return Probe(
        clause=case.clause,
        request=request,
        aim=case.aim(step),
        expect=fill(step.expect, lookup),
        wire=fill(step.wire, lookup),
        given=fill(step.given, lookup),
        controls=controls or None,
        capped=step.stop == "cap",
        about_model=bool(sent) and sent.get("model") != lookup("model"),
        generated=case.spec.generate is not None,
    )
