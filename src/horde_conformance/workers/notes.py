"""What a run with own workers tells the user about them, apart from its results."""

from collections.abc import Iterator

from ..config.settings import SECOND_KEY_VARIABLE
from ..support.text import count
from .registry import WorkerRegistry
from .worker import UNTRUSTED_ROLE


def about_pool(registry: WorkerRegistry) -> Iterator[str]:
    """Yield what the pool lacks, and why."""
    kinds = {worker.account.trusted for worker in registry.workers}
    if len(kinds) == 1:
        half = "that trusted workers serve" if True in kinds else "that untrusted workers are excluded"
        yield f"Only half of trusted_workers can be shown: {half}. {_how_to_show_the_rest(registry)}"
    yield from about_missing_workers(registry)


def about_missing_workers(registry: WorkerRegistry) -> Iterator[str]:
    for role, cause in registry.refused_roles.items():
        yield f"The {role.name} worker is missing: {cause}."
    if registry.roles_without_room:
        full = " and ".join(str(account.id) for account in registry.accounts if account.is_full)
        roles = ", ".join(role.name for role in registry.roles_without_room)
        yield f"The backend takes no more workers from account {full}, so these are missing: {roles}."


def about_polls(leftovers: int, lost_polls: int) -> Iterator[str]:
    if leftovers:
        yield f"Our workers cleared {count(leftovers, 'job')} that an earlier run had queued."
    if lost_polls:
        yield (
            f"{count(lost_polls, 'poll')} by our workers met a 5xx or a lost connection. "
            "A job that such a poll took stays held until the backend times it out."
        )


def _how_to_show_the_rest(registry: WorkerRegistry) -> str:
    if UNTRUSTED_ROLE in registry.roles_without_room:
        return "For the rest, delete one of the untrusted account's workers to make room."
    if len(registry.accounts) == 1:
        return f"For the rest, give the other kind of account's key in {SECOND_KEY_VARIABLE}."
    if registry.accounts[0].trusted == registry.accounts[1].trusted:
        kind = "trusted" if registry.accounts[0].trusted else "untrusted"
        return f"Both accounts are {kind}; the rest needs one of each kind."
    return "The backend refused the untrusted account's worker."
