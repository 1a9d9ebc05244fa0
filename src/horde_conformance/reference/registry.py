"""Who is registered: accounts, and the workers that polling creates, within each account's cap."""

import re
import uuid
from statistics import mean
from typing import Annotated

from pydantic import BaseModel, Field

from .chat import FEATURES, GUARANTEES
from .refusal import from_backend
from .workers import Account, Worker

ANONYMOUS = "0000000000"
REJECTED_KEYS = ("not-a-key", "wrong-key")  # Any other key is an account.
SUSPICIOUS_SPEED = 150  # Tokens a second.

MAX_WORKERS_TRUSTED = 21
MAX_WORKERS_UNTRUSTED = 4
SPEEDS_AVERAGED = 20
FAULTS_UNTIL_MAINTENANCE = 21
SUSPICION_UNTIL_PAUSE = 5

_ANONYMOUS_ID = 0


class ChatLimits(BaseModel):
    """The limits that a chat worker declares in a pop."""

    max_context_length: int
    max_length: int
    tools_max_temperature: float = Field(2, ge=0)


class Pop(BaseModel):
    """The body of a worker's poll for a job, in which it declares what it can do."""

    name: str = Field(max_length=100)
    models: list[Annotated[str, Field(min_length=3, max_length=255)]] = Field(min_length=1)
    bridge_agent: str = "unknown:0:unknown"
    nsfw: bool = True
    chat_jobs: bool = False
    prompt_jobs: bool = True
    model_id: str | None = None
    chat_limits: ChatLimits | None = None
    chat_features: list[str] = []


def _is_complete(pop: Pop) -> bool:
    """Return whether the worker takes some kind of job and, if it takes chat jobs, declares its model and limits."""
    if not pop.chat_jobs:
        return pop.prompt_jobs
    return pop.model_id in pop.models and pop.chat_limits is not None


def _apply_declaration(worker: Worker, pop: Pop) -> None:
    worker.model = pop.model_id or pop.models[0]
    worker.agent = pop.bridge_agent
    worker.nsfw = pop.nsfw
    worker.chat = pop.chat_jobs
    worker.prompts = pop.prompt_jobs
    worker.features = frozenset(pop.chat_features) & (FEATURES | GUARANTEES)
    if pop.chat_limits:
        worker.context = pop.chat_limits.max_context_length
        worker.max_length = pop.chat_limits.max_length
        worker.tools_max_temperature = pop.chat_limits.tools_max_temperature


class Registry:
    """Holds the accounts and the workers, and applies the rules on how many an account may have and on suspicion."""

    def __init__(self, workers: list[Worker]) -> None:
        self.workers = workers
        self.accounts: dict[str, Account] = {}

    def check_key(self, key: str | None) -> str:
        """Return the key, or refuse it if it is missing or belongs to no account."""
        if not key or key in REJECTED_KEYS:
            raise from_backend(401, "InvalidAPIKey", "No account has this key.")
        return key

    def account(self, key: str | None) -> Account:
        """Return the key's account, which is created on first use."""
        key = self.check_key(key)
        if key == ANONYMOUS:
            return Account(_ANONYMOUS_ID, trusted=False)
        if key not in self.accounts:
            self.accounts[key] = Account(id=len(self.accounts) + 1, trusted=self._deserves_trust(key))
        return self.accounts[key]

    def balance(self, key: str) -> float:
        """Return the kudos of the key's account. They stay the same, unless a condition overrides this."""
        return 0

    def trusts(self, key: str) -> bool:
        """Return whether the key's account is trusted, or would be if it were created now."""
        if key in self.accounts:
            return self.accounts[key].trusted
        return key != ANONYMOUS and self._deserves_trust(key)

    def _deserves_trust(self, new_key: str) -> bool:
        """Go by the word `trusted` or `untrusted` in the key. Without either, trust only the first account."""
        if "untrusted" in new_key:
            return False
        return "trusted" in new_key or not self.accounts

    def online(self, model: str | None = None) -> list[Worker]:
        """Return the chat workers that are not in maintenance: all of them, or those of one model."""
        workers = [worker for worker in self.workers if worker.chat and not worker.maintenance]
        if model is None:
            return workers
        return [worker for worker in workers if worker.model == model]

    def find(self, field: str, value: str) -> Worker:
        """Return the worker whose `id` or `name` has this value, or refuse with a 404."""
        for worker in self.workers:
            if getattr(worker, field) == value:
                return worker
        raise from_backend(404, "WorkerNotFound", f"No worker has the {field} {value}.")

    def check_owner(self, worker: Worker, account: Account) -> None:
        """Refuse if the worker belongs to another account."""
        if worker.owner is not account:
            raise from_backend(403, "WrongCredentials", "Another account owns this worker.")

    def check_in(self, pop: Pop, account: Account) -> Worker:
        """Return the worker that sent this pop, registering it if it is new. Each pop replaces its declaration."""
        if not _is_complete(pop):
            raise from_backend(400, "ChatDeclarationInvalid", "A chat worker declares its model_id and chat_limits.")
        worker = self._find_or_register(pop, account)
        _apply_declaration(worker, pop)
        return worker

    def _find_or_register(self, pop: Pop, account: Account) -> Worker:
        for worker in self.workers:
            if worker.name == pop.name:
                self.check_owner(worker, account)
                return worker
        return self.register(pop, account)

    def register(self, pop: Pop, account: Account) -> Worker:
        """Add a worker to the account. It counts as slow until its first reply is timed."""
        if account.id == _ANONYMOUS_ID:
            raise from_backend(403, "AnonForbiddenWorker", "The anonymous account cannot run a worker.")
        if re.search("colab|tpu|google", pop.name, re.IGNORECASE):
            raise from_backend(400, "ProfaneWorkerName", "This name is not allowed.")
        self._check_worker_cap(account)
        worker = Worker(str(uuid.uuid4()), model="", trusted=account.trusted, speed=1, name=pop.name, owner=account)
        self.workers.append(worker)
        return worker

    def _check_worker_cap(self, account: Account) -> None:
        workers = [worker for worker in self.workers if worker.owner is account]
        cap = MAX_WORKERS_TRUSTED if account.trusted else MAX_WORKERS_UNTRUSTED
        if len(workers) >= cap:
            code = "TooManyWorkersTrusted" if account.trusted else "TooManyWorkers"
            raise from_backend(403, code, "This account has all the workers that it may have.")

    def record_speed(self, worker: Worker, speed: float) -> None:
        """Update the worker's average with the speed of one reply. An implausible speed raises suspicion."""
        worker.speeds = [*worker.speeds, speed][-SPEEDS_AVERAGED:]
        worker.speed = mean(worker.speeds)
        if speed > SUSPICIOUS_SPEED:
            self._suspect(worker)

    def record_fault(self, worker: Worker) -> None:
        worker.faults += 1
        if worker.faults == FAULTS_UNTIL_MAINTENANCE:
            worker.maintenance = True
            self._suspect(worker)

    def _suspect(self, worker: Worker) -> None:
        """Raise the suspicion on the worker's account. Too much of it pauses an untrusted account's worker."""
        account = worker.owner
        if account is None:
            return
        account.suspicion += 1
        if account.suspicion >= SUSPICION_UNTIL_PAUSE and not account.trusted:
            worker.paused = True
