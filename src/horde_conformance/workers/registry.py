"""Registers our workers with the backend."""

import asyncio

from ..config.settings import Settings
from ..contract.bodies import Json
from ..contract.paths import value_at
from ..front.throttle import now
from ..judge.answer import Answer, Outcome
from ..judge.exceptions import AbortRun
from . import errors
from .api import WorkerApi, is_transient
from .poller import Poller
from .snapshot import listed_speed
from .worker import OPTIONAL_ROLES, REQUIRED_ROLES, UNTRUSTED_ROLE, Account, Role, Worker

DETAILS_CACHE = 35  # Seconds for which the backend may show stale details of a worker.


async def find_account(api: WorkerApi, key: str) -> Account:
    """Return the key's account. Raise AbortRun if it has none that can run a worker."""
    answer = await api.user(key)
    match answer.document.get("reply"):
        case {"id": 0}:
            raise AbortRun(f"--own-workers: {errors.ANONYMOUS_KEY}")
        case {"id": int(account_id), **user} if answer.outcome is Outcome.SERVED:
            return Account(key, account_id, trusted=user.get("trusted") is True)
    if answer.status == 404 and answer.code:
        raise errors.refused_by_backend(answer, errors.UNKNOWN_KEY)
    raise errors.refused_by_backend(answer, "--native-url names no backend with accounts")


class WorkerRegistry:
    """The accounts of the run's keys, and the workers that they run."""

    def __init__(self, api: WorkerApi, poller: Poller, settings: Settings) -> None:
        self.model = ""
        self.accounts: list[Account] = []
        self.workers: list[Worker] = []
        self.half_registered: list[Worker] = []  # Their first poll failed, but may have created them.
        self.roles_without_room: list[Role] = []
        self.refused_roles: dict[Role, str] = {}  # Those that are missing for another reason, each with its cause.
        self._api = api
        self._poller = poller
        self._keys = list(dict.fromkeys(settings.keys.values()))

    async def register(self) -> None:
        """Bring a worker for each role that an account has room for. Raise AbortRun if a required one is refused."""
        self.accounts = [await find_account(self._api, key) for key in self._keys]
        self.model = f"horde-conformance/scripted-{self.accounts[0].id}"
        trusted_first = sorted(self.accounts, key=lambda account: not account.trusted)
        main = trusted_first[0]
        untrusted = [account for account in self.accounts if not account.trusted]
        for role in REQUIRED_ROLES:
            await self._fill(role, [main])
        if main.trusted and untrusted:
            await self._fill(UNTRUSTED_ROLE, untrusted)
        for role in OPTIONAL_ROLES:
            await self._fill(role, trusted_first)

    async def look_up(self, worker: Worker) -> Json:
        """Return the backend's details of the worker, and take its id and its speed from them."""
        answer = await self._api.details(worker.account.key, worker.name)
        details = answer.document.get("reply")
        if not (isinstance(details, dict) and isinstance(details.get("id"), str)):
            raise errors.refused_by_backend(answer, f"the backend does not show {worker.name}")
        worker.id = details["id"]
        worker.speed = listed_speed(details) or 0
        return details

    async def check_ids(self) -> None:
        """Raise AnotherRun if a worker has a new id: it was deleted, and its next poll registered it again."""
        for worker in self.workers:
            known_id = worker.id
            await self.look_up(worker)
            if worker.id != known_id:
                raise errors.AnotherRun

    async def _fill(self, role: Role, accounts: list[Account]) -> None:
        """Register a worker for `role` with the first of the accounts that the backend lets have it."""
        for account in accounts:
            if not account.is_full and await self._register(Worker(role, account, self.model + role.model_suffix)):
                self.refused_roles.pop(role, None)
                return
        if all(account.is_full for account in accounts):
            self.roles_without_room.append(role)

    async def _register(self, worker: Worker) -> bool:
        """Return False if the backend refuses a worker that the run can do without."""
        self.workers.append(worker)  # Before its first poll registers it, so that it is retired whenever the run ends.
        answer = await self._poller.pop(worker)
        is_in_maintenance = answer.code == "WorkerMaintenance"
        if answer.outcome is not Outcome.SERVED and not is_in_maintenance:
            self._give_up(worker, answer)
            return False
        await self._wait_until_listed_as_chat_worker(worker)
        # A worker in maintenance still gets its owner's jobs, so a poll that brings one does not rule that out.
        took_a_leftover = isinstance(value_at(answer.document, "reply.id"), str)
        if is_in_maintenance or took_a_leftover:
            woken = await self._api.set_maintenance(worker.account.key, worker.id, on=False)
            if woken.status != 200:
                raise errors.refused_by_backend(woken, f"{worker.name} cannot leave maintenance")
        return True

    def _give_up(self, worker: Worker, refusal: Answer) -> None:
        self.workers.remove(worker)
        if refusal.status != 403:  # A poll that is refused for its model still creates the worker.
            self.half_registered.append(worker)
        worker.account.is_full = refusal.code in errors.ACCOUNT_IS_FULL
        if worker.role in REQUIRED_ROLES or is_transient(refusal):
            raise errors.refused_by_backend(refusal, "the backend takes no scripted worker")
        if not worker.account.is_full:
            self.refused_roles[worker.role] = errors.cause_of(refusal, "the backend refused it")

    async def _wait_until_listed_as_chat_worker(self, worker: Worker) -> None:
        """Raise AbortRun if the backend is too old for chat jobs: its details then lack `accepts_prompt_jobs`."""
        deadline = now() + DETAILS_CACHE
        while True:
            details = await self.look_up(worker)
            if details.get("accepts_prompt_jobs") is False:
                return
            if "accepts_prompt_jobs" not in details or now() > deadline:
                raise AbortRun("--own-workers: this backend has no chat workers: it ignores their declaration")
            await asyncio.sleep(3)
