"""Whether a baseline excuses its own bug and no other: each fault of the reference, beside each other of its clause.

Each fault is recorded by a run of its own clause, and then gated under three pairs of --seed and --rate. The second
fault is any other of that clause which fails a request that the first does not. A pair is "masked" if a front with both
faults answers those requests correctly, so that there is nothing new to see.

Six faults leave the gate undecided, and so cannot be recorded. `logprobs-false-refused`, `guards-by-default` and
`conformance-dropped` break the controls, `cache-ignores-options` and `filter-sticks` make a case inconclusive, and
`seventh-options-lost` comes and goes. `unknown-key-not-first` breaks the gate under some seeds: if the option before
the unknown key is a job guard, the run reports a second bug.

The runs use the tests' network and clock in memory.
Usage: gate.py WORK_DIR
"""

import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from exploring import run_in_memory
from measuring import Row, show

from horde_conformance.reference.faults import FAULTS, find_fault
from horde_conformance.results import Results

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.pairs import Recorded, others_of_its_clause


def try_fault(fault: str, own_workers: bool) -> Counter[str]:
    """Return what the fault and its pairs add to each figure. Name on stderr whatever falls short."""

    def run(*faults: str, **options: Any) -> Results:
        overrides = tuple(override for name in faults for override in find_fault(name).overrides)
        return run_in_memory(overrides, own_workers=own_workers, **options)

    counts = Counter[str]()

    def count(figure: str, holds: bool, name: str) -> None:
        counts[figure] += holds
        if not holds:
            print(f"Own workers {own_workers}: not {figure}: {name}", file=sys.stderr)

    with TemporaryDirectory() as folder:
        recorded = Recorded(run, fault, folder)
        if recorded.update.verdict != "nonconformant":
            return counts
        counts["found"] += 1
        count("recorded", recorded.update.exit_code == 0, fault)
        if not counts["recorded"]:
            return counts
        count("green under each seed and rate", set(recorded.codes_with_its_fault()) == {0}, fault)
        count("stale once fixed", recorded.is_stale_on_a_sound_front(), fault)
        for other in others_of_its_clause(fault):
            if pair := recorded.beside(other):
                counts["pairs"] += 1
                counts["masked"] += pair.both is None
                count("red", pair in ((1, 1), (1, None)), f"{fault} and {other}: {pair}")
    return counts


def rows() -> Iterator[Row]:
    with ProcessPoolExecutor() as pool:
        for own_workers, title in ((False, "A default run"), (True, "With own workers")):
            counts = sum(pool.map(partial(try_fault, own_workers=own_workers), FAULTS), Counter[str]())
            yield title, ", ".join(f"{number} {figure}" for figure, number in counts.items())


if __name__ == "__main__":
    show(sys.argv[1], rows())
