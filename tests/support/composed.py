"""Draws faults that lose one rule beside one or two traits of a request. The benchmark uses this too."""

import random
from typing import NamedTuple

from horde_conformance.reference.faults.beside import RULES
from horde_conformance.reference.faults.traits import FIELDS, TRAITS

# A request cannot have both of these, or it has the second whenever it has the first.
_NOT_INDEPENDENT = [
    {"horde.only", "horde.ignore"},
    {"horde.context_fit", "messages.long"},
    {"tool_choice", "tools"},
    {"parallel_tool_calls", "tools"},
    {"stream_options", "stream"},
    {"messages.tool", "messages.assistant"},
    {"messages.long", "messages.assistant"},
    {"messages.many", "messages.assistant"},
    {"messages.prefill", "messages.assistant"},
    {"messages.late-system", "messages.system"},
    {"max_tokens", "max_completion_tokens"},
    {"gzip", "pad_to"},
    {"gzip", "headers.content-type"},
    {"other_model", "horde.max_kudos"},
]
# The fit shows only in a long history, and a stated length does not show in one.
_NOT_A_CONDITION = {
    "context-fit": {"messages.long", "messages.assistant"},
    "max-context-length": {"messages.long"},
    # These rules are about no key whose name or value could vary.
    "only-ignore": {"key=reserved", "key=null"},
    "colon-model": {"key=reserved", "key=null"},
    "public-dry-run": {"key=reserved"},
}


# For each guarantee, the named fault that breaks it in every request.
PLAIN_BREAKS = {
    "unknown-key": "unknown-key-ignored",
    "only-ignore": "lists-combined",
    "colon-model": "colon-suffix-stripped",
    "public-dry-run": "dry-run-public",
}


class Composed(NamedTuple):
    clause: str
    traits: list[str]

    @property
    def name(self):
        return f"{self.clause}:{'+'.join(self.traits)}"

    @property
    def when(self):
        """The condition that a finding must name. The key under test is a detail of the rule, and no condition."""
        return sorted(set(map(factor_of, self.traits)) - {"key"})


def factor_of(trait):
    return trait.partition("=")[0]


def draw(number, seed):
    """Return so many distinct faults beside the fields of a body. The rules take turns."""
    return _draw(number, seed, list(RULES), list(FIELDS))


def draw_for_guarantees(number, seed):
    """Return so many distinct faults of the four guarantees, from every dimension of a request."""
    return _draw(number, seed, list(PLAIN_BREAKS), list(TRAITS))


def can_be_told_apart(fault):
    own_fields = set(RULES[fault.clause].own_fields)
    factors = set(map(factor_of, fault.traits))
    if len(factors) < len(fault.traits):
        return False
    if not (own_fields | _NOT_A_CONDITION.get(fault.clause, set())).isdisjoint(fault.traits):
        return False
    present = own_fields | factors | set(fault.traits)
    return not any(pair <= present and not pair <= own_fields for pair in _NOT_INDEPENDENT)


def _draw(number, seed, clauses, traits):
    rng = random.Random(seed)
    faults = []
    while len(faults) < number:
        fault = Composed(clauses[len(faults) % len(clauses)], sorted(rng.sample(traits, rng.choice([1, 2]))))
        if can_be_told_apart(fault) and fault not in faults:
            faults.append(fault)
    return faults
