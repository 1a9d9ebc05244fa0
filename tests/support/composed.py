"""Draws faults that lose one rule beside one or two fields. The benchmark uses this too."""

import random
from typing import NamedTuple

from horde_conformance.reference.faults.beside import FIELDS, RULES

# A request cannot have both of these, or it has the second whenever it has the first.
_NOT_INDEPENDENT = [
    {"horde.only", "horde.ignore"},
    {"horde.context_fit", "messages.long"},
    {"tool_choice", "tools"},
    {"parallel_tool_calls", "tools"},
    {"stream_options", "stream"},
    {"messages.tool", "messages.assistant"},
    {"messages.long", "messages.assistant"},
]
# The fit shows only in a long history, and a stated length does not show in one.
_NOT_A_CONDITION = {"context-fit": {"messages.long", "messages.assistant"}, "max-context-length": {"messages.long"}}


class Composed(NamedTuple):
    clause: str
    fields: list[str]

    @property
    def name(self):
        return f"{self.clause}:{'+'.join(self.fields)}"


def draw(number, seed):
    """Return so many distinct faults. The rules take turns."""
    rng = random.Random(seed)
    clauses = list(RULES)
    faults = []
    while len(faults) < number:
        clause = clauses[len(faults) % len(clauses)]
        fault = Composed(clause, sorted(rng.sample(list(FIELDS), rng.choice([1, 2]))))
        if _can_be_told_apart(fault) and fault not in faults:
            faults.append(fault)
    return faults


def _can_be_told_apart(fault):
    own_fields = set(RULES[fault.clause].own_fields)
    if not (own_fields | _NOT_A_CONDITION.get(fault.clause, set())).isdisjoint(fault.fields):
        return False
    return not any(pair <= own_fields | set(fault.fields) and not pair <= own_fields for pair in _NOT_INDEPENDENT)
