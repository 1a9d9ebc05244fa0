"""How a reader can see a failure again: with the harness's own command, or with curl."""

from pathlib import Path

from ..results import CaseResult, Exchange, Run, Tries
from ..support.text import listed
from .curl import curl
from .failures import Failure

_FEWEST_REPEATS = 20
_PRINT_NOTHING = "-o /dev/null"
_PRINT_BODY_AND_STATUS = r"-w ' %{http_code}\n'"


def command_needs(run: Run) -> list[str]:
    """Return a sentence for each thing that must be in place for a command of this run's to work."""
    return [f"Set {listed(run.variables)} first, as for that run."] if run.variables else []


def curl_lines(
    case: CaseResult, exchanges: list[Exchange], run: Run, tries: Tries | None = None, out: Path | None = None
) -> list[str]:
    """Return a shell line for each of the case's requests, in order.

    A failure with `tries` comes and goes. It gets one loop instead, which prints each try's answer and status.
    """
    indexes = [sent.exchange for sent in case.requests]
    if tries is None or not indexes:
        return [curl(exchanges, index, run, out) for index in indexes]
    *steps, request = indexes
    commands = [curl(exchanges, step, run, out, _PRINT_NOTHING) for step in steps]
    commands.append(curl(exchanges, request, run, out, _PRINT_BODY_AND_STATUS))
    return [f"for try in $(seq {max(tries.sent, _FEWEST_REPEATS)}); do {'; '.join(commands)}; done"]


def offers_curl(failure: Failure) -> bool:
    """Return whether sending its requests one after the other is enough to show it."""
    if failure.needs_concurrency or not failure.requests:
        return False
    return all(works_alone(exchange, failure.source.run) for exchange in failure.requests)


def works_alone(exchange: Exchange, run: Run) -> bool:
    """Return whether curl can repeat the request after the run. The model of own workers is gone by then."""
    return not (run.own_workers and exchange.body)
