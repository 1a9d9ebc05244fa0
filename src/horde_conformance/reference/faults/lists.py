"""Ways to let `only` and `ignore` through together."""

from collections.abc import Callable

from ..refusal import Json
from ..screen import FrontScreen
from .registry import fault


def _combines(name: str, summary: str, allowed: Callable[[Json], bool]) -> None:
    @fault(name, "only-ignore", summary)
    class Combining(FrontScreen):
        def check_lists(self, options: Json) -> None:
            if not (options["only"] and options["ignore"] and allowed(options)):
                super().check_lists(options)


_combines("lists-combined", "takes both lists", lambda options: True)
_combines("lists-disjoint", "refuses only lists that overlap", lambda o: not set(o["only"]) & set(o["ignore"]))
_combines("lists-equal", "takes two equal lists", lambda options: options["only"] == options["ignore"])
_combines("lists-long", "checks lists of up to five ids alone", lambda options: len(options["only"]) > 5)
_combines(
    "lists-with-options",
    "skips the check for one combination of other options",
    lambda options: options["context_fit"] == "grow" and not options["slow_workers"],
)
