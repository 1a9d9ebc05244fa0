"""How a reader can see a failure again: with the harness's own command, or with curl."""

from ..results import Exchange, Run
from ..support.text import listed
from .curl import workers_command
from .failures import Failure


def command_needs(run: Run) -> list[str]:
    """Return a sentence for each thing that must be in place for a command of this run's to work."""
    sentences = []
    if run.variables:
        sentences.append(f"Set {listed(run.variables)} first, as for that run.")
    if run.own_workers:
        sentences.append("The command starts the scripted workers again.")
        sentences.append(f"To send the request yourself, keep them serving with: {workers_command(run)}")
    return sentences


def curl_shows(failure: Failure) -> bool:
    """Return whether sending the failure's requests again, one after the other, is enough to show it."""
    needs_other_requests = failure.cause is not None and "concurrency" in failure.cause.when
    return not needs_other_requests and all(works_alone(exchange, failure.source.run) for exchange in failure.requests)


def works_alone(exchange: Exchange, run: Run) -> bool:
    """Return whether curl can repeat the request after the run. The model of own workers is gone by then."""
    return not (run.own_workers and exchange.body)
