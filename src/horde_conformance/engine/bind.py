"""Gives a case its values: workers from the pool, and each `$name`."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..calls import Call, Header
from ..cases import limits
from ..cases.models import Declaration
from ..cases.overlay import OMIT, Json, overlay
from ..cases.paths import MISSING, value_at
from ..cases.steps import USUAL, Case, Delivery, Expected, FromEnvironment, HeaderText, Step
from ..cases.values import DISCOVERED, PLACEHOLDER, base_name, check_size, fill, neighbour
from ..horde.target import Target
from ..judge.exceptions import Inconclusive, Skip
from ..observation import Observation
from .case_secrets import CaseSecrets


class Binding:
    def __init__(
        self, case: Case, target: Target, numbers: Mapping[str, int], secrets: CaseSecrets, shunned: Iterable[str] = ()
    ) -> None:
        """It picks no worker that is `shunned`."""
        self._case = case
        self._secrets = secrets
        self._target = target
        self._numbers = numbers
        self._values: Json = {}
        self._bytes = 0  # Of the requests that it has bound.
        self._queries, self._overlay = case.workers, Json()
        if case.workers or case.ways:
            self._bind_workers(case, shunned)
        self._workers = {
            name: ids if isinstance(ids, list) else [ids] for name, ids in self._values.items() if name in self._queries
        }

    def _bind_workers(self, case: Case, shunned: Iterable[str]) -> None:
        """By the first way that fits."""
        features = ["tools"] * any(step.valid.get("tools") for step in case.steps)
        ways = [(case.workers | way.workers, way.send) for way in case.ways] or [(case.workers, {})]
        for index, (self._queries, self._overlay) in enumerate(ways, 1):
            with suppress(*[Skip] * (index < len(ways))):
                self._values |= self._target.pool.bind(self._queries, self.lookup, features, shunned)
                return

    @property
    def workers(self) -> list[str]:
        return [worker for ids in self._workers.values() for worker in ids]

    def declarations(self) -> dict[str, Declaration]:
        return {
            worker: declares
            for name, ids in self._workers.items()
            if (declares := self._queries[name].declares)
            for worker in ids
        }

    def lookup(self, name: str) -> Any:
        if name not in self._values:
            if name in self._numbers or name in DISCOVERED:
                self._values[name] = self._numbers[name] if name in self._numbers else self._target.value(name)
            elif base_name(name) == name:
                raise Skip(f"the pool gave this case no ${name}")
            elif type(number := self.lookup(base_name(name))) in (int, float):
                return neighbour(name, number)
            else:
                raise Inconclusive(f"${name} needs a number, and ${base_name(name)} is none")
        return self._values[name]

    def save(self, step: Step, seen: Observation) -> None:
        for name, path in step.save:
            if (value := value_at(seen.document, f"reply.{path}")) is MISSING:
                raise Inconclusive(f"the reply has nothing at {path} to save", seen)
            self._values[name] = value

    def copies(self, step: Step) -> int:
        """How many copies of the step's request go at once."""
        if step.delivery.parallel is None:
            return 1
        copies = self._whole_number(step.delivery.parallel.count)
        limits.check_copies(copies)
        return copies

    def step(self, step: Step) -> tuple[Step, Call]:
        """The step with its values filled in, and its request."""
        body = overlay(step.body, self._overlay) if step.body and self._overlay else step.body
        bound = replace(
            step,
            body=fill(body, self.lookup),
            controls=tuple(fill(list(step.controls), self.lookup)),
            expect=self._expected(step.expect),
            wire=tuple(map(self._expected, step.wire)),
            given=tuple(map(self._expected, step.given)),
        )
        call = Call(step.endpoint, step.method, str(fill(step.path, self.lookup)), self._text(bound), bound.body)
        if step.delivery is not USUAL:
            call = self._delivered(call, step.delivery)
        self._bytes += max(len(call.text or ""), call.pad_to) * self.copies(step)
        limits.check_total(self._bytes)
        return bound, call

    def _expected(self, expected: Expected) -> Expected:
        return Expected(expected.outcome, {path: fill(check, self.lookup) for path, check in expected.checks.items()})

    def _text(self, bound: Step) -> str | None:
        if bound.raw is None:
            return None if bound.body is None else json.dumps(bound.body)
        check_size(bound.raw, self.lookup)
        return PLACEHOLDER.sub(lambda found: self._in_raw(found[1]), bound.raw)

    def _in_raw(self, name: str) -> str:
        """The value of `$name` as JSON. Text goes without its quotes, which the raw body has."""
        value = "$" if name == "$" else self.lookup(name)
        return json.dumps(value)[1:-1] if isinstance(value, str) else json.dumps(value)

    def _delivered(self, call: Call, how: Delivery) -> Call:
        pad_to = self._whole_number(how.pad_to or 0)
        limits.check_padding(pad_to)
        headers = tuple(self._header(name, value) for name, value in how.headers.items())
        call = replace(call, headers=headers, pad_to=pad_to, stall=how.stall)
        if how.key is None:
            return call
        key = self._header("the key", how.key)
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
