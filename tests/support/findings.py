"""Holds the findings of a run against the faults that its front is known to have. The benchmark uses this too."""

import random
import shlex
from itertools import combinations
from pathlib import Path

from horde_conformance.reference.faults import FAULTS

BOTH_SUITES = ["builtin:adr", "builtin:front"]
HEAVY = ("errors.rate-limit", "limits.body", "limits.inflight")


def selection_for(*faults):
    """Return the options of a run over the clauses of these faults."""
    clauses = sorted({FAULTS[name].clause for name in faults})
    is_heavy = any(clause in HEAVY for clause in clauses)
    return {"suite": BOTH_SUITES, "clause": clauses, "heavy": is_heavy, "rate": 1.4 * is_heavy}


def shortfalls(run, fault, folder):
    """Return what is wrong with the findings for one fault, or None if it gives only warnings.

    `run(*faults, **options)` checks a fresh reference that has these faults.
    """
    options = selection_for(fault)
    causes = run(fault, **options).causes
    if not causes:
        return None
    found = [] if len(causes) == 1 else [f"{len(causes)} causes"]
    for cause in causes:
        if run(fault, **options | _selection_in(cause.command)).exit_code != 1:
            found.append("its command does not fail")
        if not cause.evidence.as_yaml:
            found.append("it has no case")
            continue
        its_case = options | _with_case_of(cause, folder)
        if run(fault, **its_case).exit_code != 1:
            found.append("its case does not fail")
        if run(**its_case).exit_code != 0:
            found.append("its case does not pass on a sound front")
    return found


def causes_of_pair(run, pair, folder):
    """Return how many causes two faults give together, or None if they are not independent.

    They are if each alone gives one cause, whose case passes with just the other fault and fails with both.
    """
    options = selection_for(*pair)
    for fault, other in (pair, reversed(pair)):
        causes = run(fault, **options).causes
        if len(causes) != 1 or not causes[0].evidence.as_yaml:
            return None
        its_case = options | _with_case_of(causes[0], folder)
        if (run(other, **its_case).exit_code, run(*pair, **its_case).exit_code) != (0, 1):
            return None
    return len(run(*pair, **options).causes)


def _with_case_of(cause, folder):
    path = Path(folder) / "found.yaml"
    path.write_text(f"cases:\n{cause.evidence.as_yaml}\n", encoding="utf-8")
    return {"suite": [path], "clause": []}


def _selection_in(command):
    words = shlex.split(command)
    values = {flag: [words[at + 1] for at, word in enumerate(words) if word == flag] for flag in ("-k", "--clause")}
    return {"keyword": "".join(values["-k"]), "clause": values["--clause"]}


def sample_pairs(seed):
    """Yield pairs of faults of the ADRs. Every other pair is of one clause."""
    pairs = list(combinations([name for name, fault in FAULTS.items() if "." not in fault.clause], 2))
    random.Random(seed).shuffle(pairs)
    of_one_clause = [pair for pair in pairs if len({FAULTS[name].clause for name in pair}) == 1]
    of_two_clauses = [pair for pair in pairs if len({FAULTS[name].clause for name in pair}) == 2]
    for both in zip(of_one_clause, of_two_clauses, strict=False):
        yield from both
