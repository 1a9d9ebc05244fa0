"""Turns explored cases into rows, and each row into a step. This sends nothing."""

from dataclasses import dataclass, replace
from itertools import product

from ..cases.steps import Aim, Case, Step
from ..contract.bodies import Json, horde_of, without
from ..contract.effects import shown_options
from ..contract.refusals import refusals
from ..contract.routing import eligible
from ..contract.vocabulary import OTHER_MODEL, Vocabulary
from ..judge.match import meets
from .causes import Diagnosis, Shrinking
from .covering import CoveringArray, Goal, Levels, Row, Space
from .expected import as_expected, with_worker_list
from .factors import PLAIN, WORKER_LISTS, Level, Scope, body_with, factors_that_do_not_fit
from .http_parts import with_http_parts
from .parts import parts_of

ANY_VALUE = "any"  # In a conflict.
_VARIANT = "variant"
# More candidates give fewer rows, and take longer to build.
_CANDIDATES_FOR_FREE_ROWS = 1
_CANDIDATES_FOR_COSTLY_ROWS = 12


def scope_of(step: Step) -> Scope:
    if step.is_for_backend:
        return Scope.ALL_ROWS
    return Scope.REFUSALS if step.aim is Aim.REFUSED else Scope.FREE_ROWS


@dataclass(frozen=True)
class Common:
    """What an exploration takes from the run."""

    levels: list[Level]  # Those in its scope.
    conflicts: list[Json]  # Values of factors that no valid request has together.
    vocabulary: Vocabulary
    base: Json
    some_worker: str  # An id for the worker lists, where the workers are not our own.
    strength: int
    seed: int


class Exploration:
    """The rows of one explored case, or of several that name an option and so can share their jobs."""

    def __init__(self, cases: list[Case], step: Step, bodies: list[Json], pool: list[Json], common: Common) -> None:
        """`step` is the first case's, and `bodies` has its body in each variant. `pool` is our own workers."""
        self._cases = cases
        self._step = step
        self._bodies = bodies
        self._pool = pool
        self._common = common
        assert cases[0].explore is not None
        self._explore = cases[0].explore
        self._explores_options = _explored_option(cases[0]) is not None
        self.fixed_parts = {name for body in bodies for name in self._parts_in(body)}

        self._levels: list[Level] = []
        self._factors = {name: self._add_levels(levels) for name, levels in self._levels_by_factor().items()}
        goals = [Goal(case.id, self._anchor_of(case)) for case in cases]
        space = Space(
            factors=list(self._factors.values()),
            needs=self._needs(),
            conflicts=self._conflicts(),
            decisive=self._decisive_levels(),
            goals_shown=self._goals_shown,
            lower_strength=self._lower_strengths(),
        )
        candidates = _CANDIDATES_FOR_COSTLY_ROWS if step.is_for_backend else _CANDIDATES_FOR_FREE_ROWS
        self.array = CoveringArray(space, goals, common.strength, common.seed, candidates, self._explore.min_rows)
        self.factor_names = list(self._factors)

    def plain_rows(self) -> list[Row]:
        """Return a row for each variant, in which no other factor is changed."""
        variants = [frozenset([level]) for level in self._factors.get(_VARIANT, ())] or [frozenset()]
        return [Row(levels, {self._cases[0].id: []}) for levels in variants]

    def values_of(self, row: Row) -> Json:
        """Return the value of each factor that the row changes."""
        return without(self._values_of(row.levels), _VARIANT)

    def variant_of(self, row: Row) -> int:
        return int(self._values_of(row.levels).get(_VARIANT, 0))

    def step_for(self, values: Json, variant: int) -> Step:
        """Return the case's step with these values of factors, in its request and in each control."""
        step = replace(
            self._step,
            body=self._with_values(self._bodies[variant], values),
            controls=self._controls_for(values),
            other_model=values.get(OTHER_MODEL, self._step.other_model),
        )
        # A bug that shows only on a reused connection is left to the written cases.
        step = with_http_parts(step, values | {"new_connection": True})  # A balancer may pick a replica for each.
        if self._explores_options:
            return replace(as_expected(step, self._common.vocabulary, self._pool), controls=step.controls)
        return step

    def own_parts(self, case: Case) -> set[str]:
        """Return the parts that every row of this case has."""
        return {f"horde.{_explored_option(case)}"} if self._explores_options else self.fixed_parts

    def with_plain_controls(self, step: Step) -> Step:
        """Return a row's step with the case's own controls, which are the same for every row."""
        return replace(step, controls=self._step.controls)

    def leave_out(self, values: Json) -> None:
        """Let no later row have all of these values."""
        for levels in self._levels_with(values):
            self.array.forbid(levels)

    def levels_that_trigger(self, diagnosis: Diagnosis, row: Row) -> Levels:
        """Return the levels of `row` that made it run into the cause. An empty set means that any row may.

        Other values of the same factors are still tried, since the bug may spare them, and another bug may not.
        """
        names = {name for name in diagnosis.symptom.own_fields if name in diagnosis.parts}
        if diagnosis.shrinking is Shrinking.DONE:
            names |= diagnosis.when.keys()
        if "horde.max_kudos" in names and OTHER_MODEL in self.values_of(row):  # Its cap was the model's job guard.
            names = names - {"horde.max_kudos"} | {OTHER_MODEL}
        only_some_variants_have = [
            name for name in names & self.fixed_parts if not all(name in self._parts_in(body) for body in self._bodies)
        ]
        if diagnosis.details or only_some_variants_have:
            names.add(_VARIANT)
        return frozenset(level for level in row.levels if self._levels[level].factor in names)

    def _values_of(self, levels: Levels) -> Json:
        chosen = [self._levels[level] for level in sorted(levels)]
        return {level.factor: level.value for level in chosen if level.value is not PLAIN}

    def _changing_levels(self, name: str) -> list[int]:
        return self._factors.get(name, [])[1:]

    def _parts_in(self, body: Json) -> Json:
        return parts_of(replace(self._step, body=body), self._common.base)

    def _body_for(self, values: Json) -> Json:
        return self._with_values(self._bodies[values.get(_VARIANT, 0)], without(values, _VARIANT))

    def _controls_for(self, values: Json) -> tuple[Json, ...]:
        """The controls of a refusal have all the row's values. Other controls leave out its options."""
        if self._step.aim is not Aim.REFUSED:
            values = {name: value for name, value in values.items() if not name.startswith("horde.")}
        return tuple(self._with_values(control, values) for control in self._step.controls)

    def _with_values(self, body: Json, values: Json) -> Json:
        body = body_with(body, values)
        for name in values.keys() & WORKER_LISTS:
            option = name.removeprefix("horde.")
            if self._pool:
                body = with_worker_list(body, option, self._pool, excluding=self._explores_options)
            else:
                body = body | {"horde": horde_of(body) | {option: [self._common.some_worker]}}
        return body

    def _levels_by_factor(self) -> dict[str, list[Level]]:
        """Return each factor's levels, apart from the plain one, that leave the case about its own rule."""
        kept_as_written = {*self.fixed_parts, *self._explore.without}
        if self._step.capped:
            kept_as_written.add("horde.max_kudos")
        for body in self._bodies:
            kept_as_written |= factors_that_do_not_fit(body, self._common.base["model"])
        by_factor = {_VARIANT: [Level(_VARIANT, index) for index in range(1, len(self._bodies))]}
        for level in self._common.levels:
            group = level.factor.partition(".")[0]
            is_kept = level.factor in kept_as_written or (group == "headers" and group in kept_as_written)
            if not is_kept and all(self._keeps_refusals(level, body) for body in self._bodies):
                by_factor.setdefault(level.factor, []).append(level)
        return {name: levels for name, levels in by_factor.items() if levels}

    def _keeps_refusals(self, level: Level, body: Json) -> bool:
        with_level = self._with_values(body, {level.factor: level.value})
        vocabulary = self._common.vocabulary
        return refusals(with_level, vocabulary, self._pool) == refusals(body, vocabulary, self._pool)

    def _add_levels(self, levels: list[Level]) -> list[int]:
        first = len(self._levels)
        self._levels += [Level(levels[0].factor, PLAIN, min(level.scope for level in levels)), *levels]
        return list(range(first, len(self._levels)))

    def _anchor_of(self, case: Case) -> int | None:
        levels = self._changing_levels(f"horde.{_explored_option(case)}")
        return levels[-1] if levels else None

    def _needs(self) -> dict[int, int]:
        needs = {}
        for index, level in enumerate(self._levels):
            if needed_levels := self._changing_levels(level.needs):
                needs[index] = needed_levels[-1]
        return needs

    def _conflicts(self) -> list[Levels]:
        written = self._parts_in(self._bodies[0])
        conflicts = []
        for conflict in self._common.conflicts:
            # What the case itself has is in every row, so the rest of the conflict is enough.
            varied = {name: value for name, value in conflict.items() if not _has_value(written, name, value)}
            conflicts += self._levels_with(varied)
        for index, level in enumerate(self._levels):
            conflicts += [frozenset([index, other]) for other in self._changing_levels(level.excludes)]
            # What a level needs must be explored, or else be in the case itself. What it excludes must not be there.
            lacks_what_it_needs = level.needs and level.needs not in self._factors and not written.get(level.needs)
            if lacks_what_it_needs or level.excludes in written:
                conflicts.append(frozenset([index]))
        return conflicts

    def _levels_with(self, values: Json) -> list[Levels]:
        """Return each set of levels that has these values. There is none if this exploration lacks one of them."""
        choices = [
            [index for index in self._changing_levels(name) if _is_value(self._levels[index].value, value)]
            for name, value in values.items()
        ]
        return [frozenset(levels) for levels in product(*choices)]

    def _lower_strengths(self) -> dict[int, int]:
        """The values that only refused rows try are too many for triples."""
        refused_only = {index: level for index, level in enumerate(self._levels) if level.scope is Scope.REFUSALS}
        return {index: 1 if level.once else 2 for index, level in refused_only.items()}

    def _decisive_levels(self) -> Levels:
        if self._step.aim is not Aim.SERVED:
            return frozenset()
        names = [name for name in self._factors if name.startswith("horde.") or name in ("messages.long", _VARIANT)]
        return frozenset(index for name in names for index in self._changing_levels(name))

    def _goals_shown(self, levels: Levels) -> set[str]:
        """Return the ids of the cases whose rule a row with these levels would show."""
        if self._step.aim is not Aim.SERVED:
            return {case.id for case in self._cases}
        body = self._body_for(self._values_of(levels))
        if self._explores_options:
            options = shown_options(body, self._pool)
            return {case.id for case in self._cases if _explored_option(case) in options}
        return {self._cases[0].id} if self._leaves_expected_worker(body) else set()

    def _leaves_expected_worker(self, body: Json) -> bool:
        """Return whether a worker that the case expects may still take the request."""
        checks = self._step.expect.below("worker")
        return any(meets(checks, {"worker": worker}) for worker in eligible(body, self._pool))


def _has_value(parts: Json, name: str, value: object) -> bool:
    return name in parts and _is_value(parts[name], value)


def _is_value(value: object, wanted: object) -> bool:
    is_same = value == wanted and isinstance(value, bool) == isinstance(wanted, bool)  # False is not 0.
    return is_same or wanted == ANY_VALUE


def _explored_option(case: Case) -> str | None:
    return case.explore.option if case.explore else None
