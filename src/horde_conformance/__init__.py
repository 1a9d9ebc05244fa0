"""Checks a deployed AI Horde chat front against ADR 0020 and ADR 0021.

`__all__` is the Python API. Every other module is private, except `plugin`, `results` and `cli.main`.
"""

from importlib import import_module

__version__ = "0.3.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .api import ReferenceFront, reference_front, run
    from .errors import Error, ReportError, UsageError
    from .results import CaseResult, ClauseResult, Exchange, Gate, OptionResult, Results, Run, read_results

__all__ = [
    "CaseResult",
    "ClauseResult",
    "Error",
    "Exchange",
    "Gate",
    "OptionResult",
    "ReferenceFront",
    "ReportError",
    "Results",
    "Run",
    "UsageError",
    "__version__",
    "read_results",
    "reference_front",
    "run",
]


def __getattr__(name: str) -> object:
    """Imports on first use, so that the command takes signals from its first moment."""
    for module in (".errors", ".results", ".api") if name in __all__ else ():
        if hasattr(home := import_module(module, __name__), name):
            return getattr(home, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
