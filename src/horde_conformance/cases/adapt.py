"""Fits the cases to a front whose options differ from the ADR's."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ..contract.bodies import Json, horde_of, without
from ..contract.vocabulary import Vocabulary, fits, valid_values
from .compile import label
from .models import CaseSpec, Manifest
from .steps import Case, Step
from .values import literal


def cases_for_option(name: str, schema: Json, suite: Manifest) -> Iterator[CaseSpec]:
    """Yield the cases that try an option which a team has declared, as the bundled cases try the ADR's."""
    valid = valid_values(schema)
    yield CaseSpec.model_validate(
        {
            "id": f"declared-{name}",
            "clause": "options-accepted",
            "title": f"{name} is accepted with each of its values.",
            "variants": _variants(name, valid),
            "shapes": list(suite.shapes),
            "expect": "accepted",
        }
    )

    invalid = _invalid_choices(schema, valid)
    if invalid:
        yield CaseSpec.model_validate(
            {
                "id": f"declared-choice-{name}",
                "clause": "option-values",
                "title": f"{name} takes no other value.",
                "variants": _variants(name, invalid),
                "shapes": list(suite.shapes),
                "controls": [{"horde": {name: literal(valid[0])}}],
                "expect": "refused",
                "wire": {"status": 400},
            }
        )

    yield CaseSpec.model_validate(
        {
            "id": f"declared-invalid-{name}",
            "clause": "option-values",
            "title": f"{name} is refused with a value that its schema does not allow.",
            "about": [name],
            "generate": "invalid-declared-options",
            "expect": "refused",
        }
    )


def _variants(option: str, values: list[Any]) -> dict[str, Json]:
    return {label(value): {"horde": {option: literal(value)}} for value in values}


def _invalid_choices(schema: Json, valid: list[Any]) -> list[Any]:
    """Return what an `enum` does not allow: a made-up word, a real one with its case swapped, and the next number."""
    if "enum" not in schema:
        return []
    candidates: list[Any] = ["no_such_choice"]
    valid_words = [value for value in valid if isinstance(value, str)]
    if valid_words:
        candidates.append(valid_words[0].swapcase())
    valid_numbers = [value for value in valid if type(value) is int]
    if valid_numbers:
        candidates.append(max(valid_numbers) + 1)
    return [choice for choice in candidates if not fits(schema, choice)]


def with_other_unknown_keys(case: Case, vocabulary: Vocabulary) -> Case:
    """Return a bundled case whose unknown keys are unknown to this front too.

    A team may have declared an option with the very name that the case sends as an unknown key. That key is renamed.
    """

    def rename_keys(horde: Json) -> Json:
        return {vocabulary.stand_in(key): value for key, value in horde.items()}

    return _with_changed_horde(case, rename_keys)


def without_options(case: Case, about: list[str], missing: frozenset[str]) -> Case:
    """Return the case without the `missing` options, or marked as skipped if it means nothing without one of them.

    `about` are the options that the case and its clause say they are about.
    """
    needed = set(about)
    for step in case.steps:
        needed |= _needed_options(step, missing)

    usable_ways = tuple(way for way in case.ways if missing.isdisjoint(horde_of(way.send)))
    if case.ways and not usable_ways:  # Every way has a missing option. The skip names one of the first way's.
        needed.update(horde_of(case.ways[0].send))

    lacking = needed & missing
    if lacking:
        return replace(case, skip=f"this front has no {min(lacking)} (--without-option)", applies=False)
    return _with_changed_horde(replace(case, ways=usable_ways), lambda horde: without(horde, *missing))


def _needed_options(step: Step, missing: frozenset[str]) -> set[str]:
    """Return the options that cannot be taken out of a step.

    A front validates each option on its own, so a step that tests validation still works with fewer options.
    A step that tests an effect needs all that it sends, since the effect may depend on any of them.
    """
    needed = set()
    if step.capped:
        needed.add("max_kudos")

    sent = horde_of(step.body).keys()
    none_would_remain = sent <= missing
    if none_would_remain or step.tests_an_effect:
        needed.update(sent)

    if step.raw:  # A raw body is sent as it is written.
        needed.update(name for name in missing if f'"{name}"' in step.raw)
    return needed


def _with_changed_horde(case: Case, change: Callable[[Json], Json]) -> Case:
    """Return the case with `change` applied to the `horde` object of each request and each control."""

    def changed(request: Json) -> Json:
        if not horde_of(request):
            return request
        return request | {"horde": change(request["horde"])}

    steps = []
    for step in case.steps:
        body = None if step.body is None else changed(step.body)
        controls = tuple(changed(control) for control in step.controls)
        steps.append(replace(step, body=body, controls=controls))
    return replace(case, steps=tuple(steps))
