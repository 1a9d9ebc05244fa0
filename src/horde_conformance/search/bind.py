"""Gives a case its values: workers from the pool, and each `$name`."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..cases import limits
from ..cases.models import Declaration, WorkerQueries
from ..cases.overlay import OMIT, overlay
from ..cases.steps import USUAL_DELIVERY, Case, Delivery, Expected, FromEnvironment, HeaderText, Step
from ..cases.values import DISCOVERED, PLACEHOLDER, base_name, check_size, fill, neighbour
from ..contract.bodies import Json
from ..contract.calls import Call, Header
from ..contract.messages import Framing
from ..contract.paths import MISSING, value_at
from ..judge.answer import Answer
from ..judge.exceptions import Inconclusive, Skip
from .case_secrets import CaseSecrets
from .target import Target


class Binding:
    """The values of one attempt at a case. Each is fixed at its first use, so `$uuid` is the same in every step."""

    def __init__(
        self,
        case: Case,
        target: Target,
        deployment_limits: Mapping[str, int],
        secrets: CaseSecrets,
        avoid: Iterable[str] = (),
    ) -> None:
        """Pick the case's workers, but none of `avoid`. Raise Skip if the pool has no such workers."""
        self._case = case
        self._secrets = secrets
        self._target = target
        self._deployment_limits = deployment_limits
        self._values: Json = {}
        self._queries: WorkerQueries = {}
        self._overlay: Json = {}  # The `send` of the case's way.
        if case.ways:
            self._bind_first_way_that_fits(avoid)
        elif case.workers:
            self._bind_workers(case.workers, avoid)

    @property
    def workers(self) -> list[str]:
        return [worker_id for name in self._queries for worker_id in self._ids_of(name)]

    def declarations(self) -> dict[str, Declaration]:
        """Return what the case has its workers declare, by their ids."""
        declarations: dict[str, Declaration] = {}
        for name, query in self._queries.items():
            if query.declares:
                declarations |= dict.fromkeys(self._ids_of(name), query.declares)
        return declarations

    def lookup(self, name: str) -> Any:
        """Return the value of `$name`."""
        if name in self._values:
            return self._values[name]
        if name in self._deployment_limits:
            return self._deployment_limits[name]
        if name in DISCOVERED:
            self._values[name] = self._target.value(name)
            return self._values[name]
        if base_name(name) == name:
            raise Skip(f"the pool gave this case no ${name}")
        number = self.lookup(base_name(name))  # The name is one such as $above_max_messages.
        if type(number) not in (int, float):
            raise Inconclusive(f"${name} needs a number, and ${base_name(name)} is none")
        return neighbour(name, number)

    def save(self, step: Step, answer: Answer) -> None:
        """Take the values that the step's `save` names from its reply, for later steps."""
        for name, path in step.save:
            value = value_at(answer.document, f"reply.{path}")
            if value is MISSING:
                raise Inconclusive(f"the reply has nothing at {path} to save", answer)
            self._values[name] = value

    def copies(self, step: Step) -> int:
        """Return how many copies of the step's request go at once."""
        if step.delivery.parallel is None:
            return 1
        copies = self._whole_number(step.delivery.parallel.count)
        limits.check_copies(copies)
        return copies

    def fill(self, step: Step) -> Step:
        """Return the step with its values filled in. Those of its path and its headers are left for `call_for`."""
        written = overlay(step.body, self._overlay) if step.body and self._overlay else step.body
        body = fill(written, self.lookup)
        filled = replace(
            step,
            body=body,
            other_model=self._target.other_model_in(body),
            raw=step.raw and self._fill_raw(step.raw),
            valid=fill(step.valid, self.lookup),
            controls=tuple(fill(list(step.controls), self.lookup)),
            expect=self._fill_checks(step.expect),
            wire=tuple(self._fill_checks(expected) for expected in step.wire),
            given=tuple(self._fill_checks(expected) for expected in step.given),
        )
        if step.delivery.together:
            return replace(filled, delivery=replace(step.delivery, together=fill(step.delivery.together, self.lookup)))
        return filled

    def call_for(self, step: Step) -> Call:
        """Return the call that sends a filled-in step."""
        text = step.raw if step.body is None else json.dumps(step.body)
        call = Call(step.endpoint, step.method, str(fill(step.path, self.lookup)), text, step.body)
        return call if step.delivery is USUAL_DELIVERY else self._with_delivery(call, step.delivery)

    def _bind_first_way_that_fits(self, avoid: Iterable[str]) -> None:
        for way in self._case.ways:
            try:
                self._bind_workers(self._case.workers | way.workers, avoid)
            except Skip:
                if way is self._case.ways[-1]:
                    raise
            else:
                self._overlay = way.send
                return

    def _bind_workers(self, queries: WorkerQueries, avoid: Iterable[str]) -> None:
        uses_tools = any(step.valid.get("tools") for step in self._case.steps)
        features = ["tools"] if uses_tools else []
        self._values |= self._target.pool.snapshot.bind(queries, self.lookup, features, avoid)
        self._queries = queries

    def _ids_of(self, name: str) -> list[str]:
        ids = self._values.get(name, [])
        return ids if isinstance(ids, list) else [ids]

    def _fill_checks(self, expected: Expected) -> Expected:
        return Expected(expected.outcome, {path: fill(check, self.lookup) for path, check in expected.checks.items()})

    def _fill_raw(self, raw: str) -> str:
        check_size(raw, self.lookup)
        return PLACEHOLDER.sub(lambda placeholder: self._text_for_raw_body(placeholder[1]), raw)

    def _text_for_raw_body(self, name: str) -> str:
        """Return the value of `$name` as JSON. Text goes without its quotes, which the raw body has."""
        value = "$" if name == "$" else self.lookup(name)
        return json.dumps(value)[1:-1] if isinstance(value, str) else json.dumps(value)

    def _with_delivery(self, call: Call, delivery: Delivery) -> Call:
        pad_to = self._whole_number(delivery.pad_to or 0)
        limits.check_padding(pad_to)
        headers = tuple(self._header(name, value) for name, value in delivery.headers.items())
        framing = Framing(pad_to, delivery.gzip, delivery.chunked, delivery.stall, delivery.new_connection)
        call = replace(call, headers=headers, framing=framing, spelling=delivery.spelling)
        if delivery.spelling and call.body is not None:
            call = call.with_body(call.body)
        if delivery.key is None:
            return call
        key = self._header("the key", delivery.key)
        return replace(call, key=key.value, key_variable=key.variable)

    def _whole_number(self, written: int | str) -> int:
        number = fill(written, self.lookup)
        if type(number) is not int or number < 0:
            raise Inconclusive(f"{written} is no whole number")
        return number

    def _header(self, name: str, written: HeaderText) -> Header:
        if isinstance(written, FromEnvironment):
            value = self._secrets.value_of(written)
        elif written == OMIT:
            value = OMIT
        else:
            value = str(fill(written, self.lookup)).strip()
            self._secrets.note_filled(self._case, written, value)
        if not (value.isascii() and value.isprintable()):
            raise Skip(f"the value for {name} cannot stand in a header")
        return Header(name, value, self._secrets.variable_for(self._case, written))
