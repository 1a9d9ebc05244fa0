"""Deletes the workers that earlier runs left on an account. It registers none, and touches no other worker."""

from collections.abc import Callable

from ..config.settings import Settings
from . import errors
from .api import WorkerApi, is_deleted
from .registry import find_account
from .worker import ALL_ROLES, Worker


async def delete_workers(api: WorkerApi, settings: Settings, say: Callable[[str], None]) -> bool:
    """Return whether none of ours is left. Raise AbortRun if the backend cannot be asked."""
    found: list[Worker] = []
    for key in dict.fromkeys(settings.keys.values()):
        account = await find_account(api, key)
        for role in ALL_ROLES:
            worker = Worker(role, account, model="")
            worker.id = await _id_of(api, worker)
            if worker.id:
                found.append(worker)
    if not found:
        say("No worker of ours is registered.")
    were_deleted = [await _delete(api, worker, say) for worker in found]
    return all(were_deleted)


async def _id_of(api: WorkerApi, worker: Worker) -> str:
    """Return the id of the registered worker with this name, or "" if there is none."""
    answer = await api.details(worker.account.key, worker.name)
    if answer.code == "WorkerNotFound":
        return ""
    match answer.document.get("reply"):
        case {"id": str(worker_id)}:
            return worker_id
    raise errors.refused_by_backend(answer, f"the backend does not say whether it has {worker.name}")


async def _delete(api: WorkerApi, worker: Worker, say: Callable[[str], None]) -> bool:
    answer = await api.delete(worker.account.key, worker.id)
    if is_deleted(answer):
        say(f"Deleted {worker.name}")
        return True
    if answer.status == 423:
        say(f"Kept {worker.name}: a recent request named or used it. Try again 21 minutes after its last use.")
    else:
        say(f"Kept {worker.name}: the backend answered {answer.summary}")
    return False
