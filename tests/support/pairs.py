"""Holds the gate against pairs of the reference's faults. The benchmark uses this too."""

from pathlib import Path
from typing import NamedTuple

from horde_conformance.reference.faults import FAULTS

SUITES = ["builtin:adr", "builtin:front"]
SEEDS_AND_RATES = [(20, 0), (1, 1.4), (7, 0.5)]


class PairResult(NamedTuple):
    """The gate's exit codes with one fault in the baseline. Each must be 1."""

    other_alone: int
    both: int | None  # None if the first fault keeps the other from showing, so that the front is no different.


class Recorded:
    """A baseline with one fault. `run(*faults, **options)` checks a fresh reference that has these faults."""

    def __init__(self, run, fault, folder):
        self._run = run
        self._fault = fault
        self._folder = Path(folder)
        self._selection = {"clause": FAULTS[fault].clause, "suite": SUITES}
        self._baseline = self._folder / f"{fault}.yaml"
        self.update = self.gate(fault, update_baseline=True)

    def gate(self, *faults, **options):
        return self._run(*faults, baseline=self._baseline, **self._selection | options)

    def codes_with_its_fault(self):
        return [self.gate(self._fault, seed=seed, rate=rate).exit_code for seed, rate in SEEDS_AND_RATES]

    def is_stale_on_a_sound_front(self):
        results = self.gate()
        return (results.exit_code, results.verdict, len(results.gate.stale)) == (1, "conformant", results.gate.entries)

    def beside(self, other):
        """Return None unless the other fault fails a request that the recorded one does not."""
        alone = self.gate(other)
        statuses = self._statuses_with_found_cases(alone)
        only_others = statuses(other)["fail"] & statuses(self._fault)["pass"]
        if not only_others:
            return None
        shows_beside_it = only_others & statuses(self._fault, other)["fail"]
        return PairResult(alone.exit_code, self.gate(self._fault, other).exit_code if shows_beside_it else None)

    def _statuses_with_found_cases(self, results):
        """Return a function that sends fixed requests with no baseline: the written cases, and those found."""
        found = {cause.bug.reproduction for cause in results.causes} - {""}
        files = [self._folder / f"found-{number}.yaml" for number in range(len(found))]
        for number, (path, case) in enumerate(zip(files, sorted(found), strict=True)):
            path.write_text("cases:\n" + case.replace('id: "', f'id: "{number}-', 1))

        def statuses(*faults):
            cases = self._run(*faults, **self._selection | {"suite": SUITES + files, "examples": 0}).cases
            return {status: {case.id for case in cases if case.status == status} for status in ("pass", "fail")}

        return statuses


def others_of_its_clause(fault):
    return [name for name, other in FAULTS.items() if other.clause == FAULTS[fault].clause and name != fault]
