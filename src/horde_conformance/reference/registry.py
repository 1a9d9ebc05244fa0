"""Who is registered: accounts, and the workers that polling creates, within each account's cap."""

import re
import uuid
from statistics import mean

from pydantic import BaseModel, Field

from .chat import FEATURES, GUARANTEES
from .refusal import from_backend
from .workers import Account, Worker

ANONYMOUS = "0000000000"
REJECTED_KEYS = ("not-a-key", "wrong-key")  # Any other key is an account.
SUSPICIOUS_SPEED = 150  # Tokens a second.


class ChatLimits(BaseModel):
    max_context_length: int
    max_length: int
    tools_max_temperature: float = Field(2, ge=0)


class Pop(BaseModel):
    name: str = Field(max_length=100)
    models: list[str] = Field(min_length=1)
    bridge_agent: str = "unknown:0:unknown"
    nsfw: bool = True
    chat_jobs: bool = False
    prompt_jobs: bool = True
    model_id: str | None = None
    chat_limits: ChatLimits | None = None
    chat_features: list[str] = []


class Registry:
    def __init__(self, workers: list[Worker]) -> None:
        self.workers = workers
        self.accounts: dict[str, Account] = {}

    def check_key(self, key: str | None) -> str:
        if not key or key in REJECTED_KEYS:
            raise from_backend(401, "InvalidAPIKey", "No account has this key.")
        return key

    def account(self, key: str | None) -> Account:
        """A key that says `trusted` or `untrusted` is so. Of the others, the first to come here is trusted."""
        if (key := self.check_key(key)) == ANONYMOUS:
            return Account(0, trusted=False)
        trusted = "untrusted" not in key and ("trusted" in key or not self.accounts)
        return self.accounts.setdefault(key, Account(len(self.accounts) + 1, trusted))

    def online(self, model: str | None = None) -> list[Worker]:
        return [each for each in self.workers if each.chat and not each.maintenance and model in (None, each.model)]

    def find(self, field: str, value: str) -> Worker:
        for worker in self.workers:
            if getattr(worker, field) == value:
                return worker
        raise from_backend(404, "WorkerNotFound", f"No worker has the {field} {value}.")

    def owned(self, worker: Worker, account: Account) -> Worker:
        if worker.owner is not account:
            raise from_backend(403, "WrongCredentials", "Another account owns this worker.")
        return worker

    def check_in(self, pop: Pop, account: Account) -> Worker:
        """Each pop replaces the worker's whole declaration."""
        if not (pop.model_id in pop.models and pop.chat_limits if pop.chat_jobs else pop.prompt_jobs):
            raise from_backend(400, "ChatDeclarationInvalid", "A chat worker declares its model_id and chat_limits.")
        known = next((each for each in self.workers if each.name == pop.name), None)
        worker = self.owned(known, account) if known else self.register(pop, account)
        worker.model, worker.agent, worker.nsfw = pop.model_id or pop.models[0], pop.bridge_agent, pop.nsfw
        worker.chat, worker.prompts = pop.chat_jobs, pop.prompt_jobs
        worker.features = frozenset(pop.chat_features) & (FEATURES | GUARANTEES)
        if limits := pop.chat_limits:
            worker.context, worker.max_length = limits.max_context_length, limits.max_length
            worker.tools_max_temperature = limits.tools_max_temperature
        return worker

    def register(self, pop: Pop, account: Account) -> Worker:
        if account.id == 0:
            raise from_backend(403, "AnonForbiddenWorker", "The anonymous account cannot run a worker.")
        if re.search("colab|tpu|google", pop.name, re.IGNORECASE):
            raise from_backend(400, "ProfaneWorkerName", "This name is not allowed.")
        if sum(each.owner is account for each in self.workers) >= (21 if account.trusted else 4):
            code = "TooManyWorkersTrusted" if account.trusted else "TooManyWorkers"
            raise from_backend(403, code, "This account has all the workers that it may have.")
        self.workers.append(Worker(str(uuid.uuid4()), "", account.trusted, speed=1, name=pop.name, owner=account))
        return self.workers[-1]

    def record_speed(self, worker: Worker, speed: float) -> None:
        worker.speeds = [*worker.speeds[-19:], speed]
        worker.speed = mean(worker.speeds)
        if speed > SUSPICIOUS_SPEED:
            self._suspect(worker)

    def record_fault(self, worker: Worker) -> None:
        worker.faults += 1
        if worker.faults == 21:
            worker.maintenance = True
            self._suspect(worker)

    def _suspect(self, worker: Worker) -> None:
        if account := worker.owner:
            account.suspicion += 1
            worker.paused |= account.suspicion >= 5 and not account.trusted
