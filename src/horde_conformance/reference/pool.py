"""The simulated workers: mixed, so that every filter changes who is eligible."""

from dataclasses import dataclass

from .refusal import Json

ALPHA, BETA, GAMMA = "koboldcpp/alpha-8b", "beta-12b", "gamma:7b"
REASONING_MODELS = (ALPHA,)


@dataclass(frozen=True)
class Worker:
    id: str
    model: str
    trusted: bool = True
    bridge: str = "AI Horde Worker"
    speed: float = 14.2
    context: int = 4096
    features: tuple[str, ...] = ("tools",)

    @property
    def validated(self) -> bool:
        return self.bridge.partition("~")[0] in ("AI Horde Worker", "KoboldCppEmbedWorker", "TabbyAPI")

    def listing(self) -> Json:
        return {
            "id": self.id,
            "models": [self.model],
            "trusted": self.trusted,
            "bridge_agent": f"{self.bridge}:1:reference",
            "performance": f"{self.speed} tokens per second",
            "maintenance_mode": False,
            "accepts_chat_jobs": True,
            "chat": {"features": list(self.features), "limits": {"max_context_length": self.context}},
        }


def _id(digit: str) -> str:
    return f"{digit * 8}-{digit * 4}-4{digit * 3}-8{digit * 3}-{digit * 12}"


def mixed_pool() -> list[Worker]:
    return [
        Worker(_id("1"), ALPHA, context=8192),
        Worker(_id("2"), ALPHA, trusted=False),
        Worker(_id("3"), ALPHA, bridge="Home Bridge"),
        Worker(_id("4"), ALPHA, speed=1.8),
        Worker(_id("5"), ALPHA, bridge="TabbyAPI", speed=31.0),
        Worker(_id("6"), BETA, features=("tools", "tool_choice_enforced")),
        Worker(_id("7"), BETA, bridge="KoboldCppEmbedWorker"),
        Worker(_id("8"), BETA, bridge="AI Horde Worker~fork"),
        Worker(_id("9"), BETA),
        Worker(_id("a"), GAMMA),
    ]
