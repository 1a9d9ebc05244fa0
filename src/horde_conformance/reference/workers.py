"""Accounts and workers, and what the public sees of them."""

import re
from dataclasses import dataclass, field

from .chat import FEATURES, GUARANTEES
from .refusal import Json

# The models of the simulated workers.
ALPHA = "koboldcpp/alpha-8b"
BETA = "beta-12b"
GAMMA = "gamma:7b"  # A worker may register a name with a colon, although the front does not serve it.
LARGE = "koboldcpp/delta-8b"  # It is larger than its name says.

# The tokens a second below which a worker is slow. Upstream goes by the model's size in its list of known models.
_SPEED_BARS = {LARGE: 4}
_USUAL_SPEED_BAR = 5

_VALIDATED = re.compile(r"(AI Horde Worker(~aphrodite~(oai|kai))?|KoboldCppEmbedWorker|TabbyAPI):\d+(\.\d+)*:.*")


@dataclass
class Account:
    """The owner of an API key."""

    id: int
    trusted: bool
    suspicion: int = 0


@dataclass
class Worker:
    """What a worker has declared, and its record. The defaults describe an ordinary simulated worker."""

    id: str
    model: str
    trusted: bool = True
    agent: str = "AI Horde Worker:1:reference"
    speed: float = 14.2  # Tokens a second.
    context: int = 4096
    max_length: int = 1024
    tools_max_temperature: float = 2
    features: frozenset[str] = frozenset((FEATURES | GUARANTEES) - {"tool_choice_enforced"})
    name: str = "simulated"
    owner: Account | None = None  # A simulated worker has none.
    chat: bool = True  # Whether it takes chat jobs.
    prompts: bool = False  # Whether it takes plain prompt jobs.
    nsfw: bool = True
    maintenance: bool = False
    paused: bool = False
    speeds: list[float] = field(default_factory=list)
    faults: int = 0

    @property
    def simulated(self) -> bool:
        return self.owner is None

    @property
    def validated(self) -> bool:
        """Whether it runs one of the bridges that `validated_backends` allows."""
        return bool(_VALIDATED.fullmatch(self.agent))

    @property
    def slow(self) -> bool:
        return self.speed < _SPEED_BARS.get(self.model, _USUAL_SPEED_BAR)

    def details(self) -> Json:
        """Return the worker as the native API shows it."""
        limits = {"max_context_length": self.context, "max_length": self.max_length}
        chat_declaration = {"model_id": self.model, "features": sorted(self.features), "limits": limits}
        return {
            "id": self.id,
            "name": self.name,
            "type": "text",
            "models": [self.model],
            "trusted": self.trusted,
            "nsfw": self.nsfw,
            "bridge_agent": self.agent,
            "performance": f"{self.speed:.1f} tokens per second",
            "maintenance_mode": self.maintenance,
            "accepts_chat_jobs": self.chat,
            "accepts_prompt_jobs": self.prompts,
            "chat": chat_declaration if self.chat else None,
        }


def worker_id(digit: str) -> str:
    """Return a valid UUID that repeats one hex digit, and so is easy to recognise."""
    return f"{digit * 8}-{digit * 4}-4{digit * 3}-8{digit * 3}-{digit * 12}"


def mixed_pool() -> list[Worker]:
    """Return the simulated workers. They differ so that every filter changes who is eligible."""
    return [
        Worker(worker_id("1"), ALPHA, context=8192),
        Worker(worker_id("2"), ALPHA, trusted=False),
        Worker(worker_id("3"), ALPHA, agent="Home Bridge:1:reference"),
        Worker(worker_id("4"), ALPHA, speed=1.8),
        Worker(worker_id("5"), ALPHA, agent="TabbyAPI:1:reference", speed=31.0),
        Worker(worker_id("6"), BETA, features=frozenset(FEATURES | GUARANTEES)),
        Worker(worker_id("7"), BETA, agent="KoboldCppEmbedWorker:1:reference"),
        Worker(worker_id("8"), BETA, agent="AI Horde Worker~aphrodite~oai:1:reference"),
        Worker(worker_id("9"), BETA),
        Worker(worker_id("a"), GAMMA),
    ]
