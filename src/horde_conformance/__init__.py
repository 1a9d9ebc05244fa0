"""Checks a deployed AI Horde chat front against ADR 0020 and ADR 0021.

`__all__` is the Python API. Every other module is private, except `plugin`, `results` and `cli.main`.
"""

from importlib import import_module

__version__ = "0.13.0"

TYPE_CHECKING = False  # Type checkers take the name for true, and importing `typing` would slow the start.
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
    """Import a public name on its first use, so that the command takes signals from its first moment."""
    if name in __all__:
        for module_name in (".errors", ".results", ".api"):  # The quickest to import comes first.
            module = import_module(module_name, __name__)
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
