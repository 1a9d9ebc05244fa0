"""Our workers: registering them under stable names, what they declare, and retiring them."""

import asyncio
from dataclasses import dataclass, field
from typing import NamedTuple

from .. import __version__
from ..cases.models import Declaration
from ..cases.overlay import Json
from ..config.settings import Settings
from ..horde.pool import Pool, speed
from ..judge.exceptions import AbortRun
from ..net.throttle import now
from ..observation import Observation, Outcome
from .api import WorkerApi

FAST = 5  # Tokens a second: the bar for a model that the backend does not know.
CACHE = 35  # Seconds for which a worker's details may be stale.
LIMITS = {"max_context_length": 4096, "max_length": 512}
FEATURES = (
    *("seed", "reasoning_effort", "frequency_penalty", "presence_penalty", "vision"),
    *("tools", "json_object", "json_schema", "tools_with_response_format"),
    *("prompt_overflow_refused", "tool_choice_enforced", "single_tool_call_enforced", "structured_output_enforced"),
)
_FULL = ("TooManyWorkers", "TooManyWorkersTrusted", "TooManySameIPs")
_CAUSES = {
    **dict.fromkeys(_FULL, "the account has no room for three more workers; delete some, or use another key"),
    "AnonForbiddenWorker": "the anonymous key cannot run a worker; set HORDE_API_KEY to a registered key",
    "WorkerInviteOnly": "the backend takes workers by invitation only; ask its operator to invite this account",
    "InvalidAPIKey": "the key belongs to no account, or is a shared key; check HORDE_API_KEY and HORDE_SECOND_API_KEY",
    "WrongCredentials": "another account owns a worker of this name",
}


class Role(NamedTuple):
    name: str
    model: str = ""  # After the tested model's name.
    validated: bool = True
    slow: bool = False


_NEEDED = (Role("plain"), Role("unvalidated", validated=False), Role("slow", slow=True))
_UNTRUSTED = Role("untrusted")
_OPTIONAL = (
    Role("second", "-second"),
    Role("colon", "-second:reserved"),
    *(Role(f"spare{n}", "-second") for n in (1, 2, 3)),
)


@dataclass
class Account:
    key: str = field(repr=False)
    id: int
    trusted: bool
    full: bool = False


@dataclass
class Worker:
    role: Role
    account: Account
    model: str
    id: str = ""
    speed: float = 0
    declares: Declaration | None = None

    @property
    def name(self) -> str:
        return f"horde-conformance-{self.account.id}-{self.role.name}"

    @property
    def features(self) -> list[str]:
        offered = ["prompt_overflow_refused"] if self.role.model else FEATURES
        return [name for name in offered if not (self.declares and name in self.declares.lacks)]

    def pop(self, chat: bool = True) -> Json:
        """No prompt job fits a length of 1, even on a backend that ignores `prompt_jobs`."""
        agent = f"{'AI Horde Worker' if self.role.validated else 'Scripted Worker'}:1:horde-conformance {__version__}"
        pop = {
            "name": self.name,
            "models": [self.model],
            "bridge_agent": agent,
            "max_length": 1,
            "max_context_length": 1,
        }
        changed = {
            name: int(n) if n == int(n) else n for name, n in (self.declares.limits if self.declares else {}).items()
        }
        declared = {"model_id": self.model, "chat_features": self.features, "chat_limits": LIMITS | changed}
        images = {"image_transports": ["url", "base64"]} if "vision" in self.features else {}
        return pop | {"chat_jobs": True, "prompt_jobs": False, **declared, **images} if chat else pop


class Roster:
    def __init__(self, api: WorkerApi, settings: Settings) -> None:
        self.model = ""
        self.workers: list[Worker] = []
        self.refused: list[Worker] = []
        self._api = api
        self._keys = list(dict.fromkeys(settings.keys.values()))

    async def candidates(self) -> list[tuple[Role, list[Account]]]:
        """Each role, with the accounts that may take it. With both kinds, the trusted one has all but one worker."""
        accounts = [await self._account(key) for key in self._keys]
        self.model = f"horde-conformance/scripted-{accounts[0].id}"
        accounts.sort(key=lambda account: not account.trusted)
        other = [(_UNTRUSTED, accounts[1:])] if accounts[0].trusted != accounts[-1].trusted else []
        return [*((role, accounts[:1]) for role in _NEEDED), *other, *((role, accounts) for role in _OPTIONAL)]

    async def _account(self, key: str) -> Account:
        seen = await self._api.user(key)
        match seen.document.get("reply"):
            case {"id": 0}:
                raise AbortRun(f"--own-workers: {_CAUSES['AnonForbiddenWorker']}")
            case {"id": int(number), **user} if seen.outcome is Outcome.SERVED:
                return Account(key, number, user.get("trusted") is True)
        if seen.status == 404 and seen.code:
            raise AbortRun(f"--own-workers: {_CAUSES['InvalidAPIKey']} ({seen.summary})", seen)
        raise refusal(seen, "--native-url names no backend with accounts")

    async def admit(self, worker: Worker, first_pop: Observation) -> bool:
        """Finish a registration that a pop began. False if the backend refuses a worker that the run can do without."""
        if first_pop.outcome is not Outcome.SERVED and first_pop.code != "WorkerMaintenance":
            self.workers.remove(worker)
            if first_pop.status != 403:  # A pop that is refused for its model, or lost, still registers the worker.
                self.refused.append(worker)
            if worker.role in _NEEDED or not (first_pop.code in _FULL or first_pop.status == 400):
                raise refusal(first_pop, "the backend takes no scripted worker")
            worker.account.full = first_pop.code in _FULL
            return False
        deadline = now() + CACHE
        while (details := await self.look_up(worker)).get("accepts_prompt_jobs") is not False:
            if "accepts_prompt_jobs" not in details or now() > deadline:
                raise AbortRun("--own-workers: this backend has no chat workers: it ignores their declaration")
            await asyncio.sleep(3)
        if (
            first_pop.code
            and (woken := await self._api.set_maintenance(worker.account.key, worker.id, False)).status != 200
        ):
            raise refusal(woken, f"{worker.name} cannot leave maintenance")
        return True

    async def look_up(self, worker: Worker) -> Json:
        seen = await self._api.details(worker.account.key, worker.name)
        if not (isinstance(details := seen.document.get("reply"), dict) and isinstance(details.get("id"), str)):
            raise refusal(seen, f"the backend does not show {worker.name}")
        worker.id, worker.speed = details["id"], speed(details) or 0
        return details

    def cold(self) -> list[Worker]:
        """A new worker counts as slow until it has served a job."""
        return [each for each in self.workers if each.model == self.model and not each.role.slow and each.speed < FAST]

    def pool(self) -> Pool:
        return Pool((self.facts(worker) | {"rank": rank} for rank, worker in enumerate(self.workers)), self.model)

    def facts(self, worker: Worker) -> Json:
        serves = worker.model == self.model
        named = {"id": worker.id, "name": worker.name, "models": [worker.model], "features": worker.features}
        traits = {"trusted": worker.account.trusted, "validated": worker.role.validated, "slow": worker.speed < FAST}
        return named | traits | {"serves_model": serves, "eligible": serves}

    async def retire(self, worker: Worker) -> bool:
        """Whether it is out of service. One that a stored request names cannot be deleted, and is used again."""
        key = worker.account.key
        if not worker.id:
            await self.look_up(worker)
        paused = await self._api.set_maintenance(key, worker.id, True)
        withdrawn = await self._api.post(key, "pop", worker.pop(chat=False))
        await self._api.delete(key, worker.id)
        return Outcome.SERVED in (paused.outcome, withdrawn.outcome)


def refusal(seen: Observation, otherwise: str) -> AbortRun:
    return AbortRun(f"--own-workers: {_CAUSES.get(seen.code or '', otherwise)} ({seen.summary})", seen)
