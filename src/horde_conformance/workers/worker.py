"""One of our own workers: its role, its account, and what it declares to the backend."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .. import __version__
from ..cases.models import Declaration
from ..contract.bodies import Json

FAST = 5  # Tokens a second from which a worker is not slow, for a model that the backend does not know.
LIMITS = {"max_context_length": 4096, "max_length": 512}
BASIC_GUARANTEE = "prompt_overflow_refused"  # A worker without it gets no request of the default strictness.
FEATURES = (
    *("seed", "reasoning_effort", "frequency_penalty", "presence_penalty", "vision"),
    *("tools", "json_object", "json_schema", "tools_with_response_format"),
    *(BASIC_GUARANTEE, "tool_choice_enforced", "single_tool_call_enforced", "structured_output_enforced"),
)


class Role(NamedTuple):
    """What a worker is there for."""

    name: str
    model_suffix: str = ""  # Its model is the tested model's name with this added.
    validated: bool = True
    slow: bool = False


# `plain` passes every filter. `unvalidated`, `slow` and `untrusted` are each excluded by just one.
REQUIRED_ROLES = (Role("plain"), Role("unvalidated", validated=False), Role("slow", slow=True))
UNTRUSTED_ROLE = Role("untrusted")
# For a second model, a model with a colon, and lists of more than five ids.
OPTIONAL_ROLES = (
    Role("second", "-second"),
    Role("colon", "-second:reserved"),
    Role("spare1", "-second"),
    Role("spare2", "-second"),
    Role("spare3", "-second"),
)
ALL_ROLES = (*REQUIRED_ROLES, UNTRUSTED_ROLE, *OPTIONAL_ROLES)


@dataclass
class Account:
    key: str = field(repr=False)
    id: int
    trusted: bool
    is_full: bool = False  # The backend takes no more workers from it.


@dataclass(eq=False)
class Worker:
    role: Role
    account: Account
    model: str
    id: str = ""  # The backend gives it, after the first poll.
    speed: float = 0  # As the backend last listed it.
    declaration: Declaration = field(default_factory=Declaration)  # How one case has changed what it declares.

    @property
    def name(self) -> str:
        """The name is the same in every run, since a worker often cannot be deleted and an account has room for few."""
        return f"horde-conformance-{self.account.id}-{self.role.name}"

    @property
    def serves_tested_model(self) -> bool:
        return not self.role.model_suffix

    @property
    def is_cold(self) -> bool:
        """Whether it is meant to be fast and the backend does not say so yet. A new worker counts as slow."""
        return self.serves_tested_model and not self.role.slow and self.speed < FAST

    @property
    def features(self) -> list[str]:
        usual = FEATURES if self.serves_tested_model else (BASIC_GUARANTEE,)
        return [name for name in usual if name not in self.declaration.lacks]

    @property
    def limits(self) -> Json:
        limits: Json = dict(LIMITS)
        for name, number in self.declaration.limits.items():
            limits[name] = int(number) if number == int(number) else number  # The backend wants 512, and not 512.0.
        return limits

    def facts(self) -> Json:
        """Return what a case's `where` and `expect.worker` can read."""
        return {
            "id": self.id,
            "name": self.name,
            "role": self.role.name,
            "models": [self.model],
            "max_context_length": self.limits["max_context_length"],
            "features": self.features,
            "trusted": self.account.trusted,
            "validated": self.role.validated,
            "slow": None if self.is_cold else self.speed < FAST,  # A cold worker may turn fast at any moment.
            "serves_model": self.serves_tested_model,
            "eligible": self.serves_tested_model,
        }

    def pop_for_nothing(self) -> Json:
        """Return the body of a pop that no job fits: it declares no chat, and no prompt job is as short as 1."""
        bridge = "AI Horde Worker" if self.role.validated else "Scripted Worker"
        return {
            "name": self.name,
            "models": [self.model],
            "bridge_agent": f"{bridge}:1:horde-conformance {__version__}",
            "max_length": 1,
            "max_context_length": 1,
        }

    def pop_for_chat(self) -> Json:
        """Return the body of a pop for chat jobs. It keeps the length of 1, in case `prompt_jobs` is ignored."""
        body = self.pop_for_nothing() | {
            "chat_jobs": True,
            "prompt_jobs": False,
            "model_id": self.model,
            "chat_features": self.features,
            "chat_limits": self.limits,
        }
        if "vision" in self.features:
            body["image_transports"] = ["url", "base64"]
        return body

    def pinned_request(self) -> Json:
        """Return a small chat request that this worker takes, and no other."""
        options: Json = {"only": [self.id]}
        if BASIC_GUARANTEE not in self.features:
            options["conformance"] = "best_effort"
        if "max_context_length" in self.declaration.limits:
            options["max_context_length"] = self.limits["max_context_length"]
        messages = [{"role": "user", "content": "Say hello."}]
        return {"model": self.model, "messages": messages, "max_tokens": 16, "horde": options}
