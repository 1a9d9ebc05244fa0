"""Named ways to break the reference deployment, each a small override of one part.

To add one, call `fault` in the module whose subject fits, with a name, the clause it breaks, a summary and an override:

    fault(
        "done-missing",
        "stream.framing",
        "ends a stream without [DONE]",
        always(Delivery, "last_event", ""),
    )

The override is a subclass of a part. Write it as a class, or with `around`, `after` or `always` from `overrides`.
Faults can be combined, so an override should build on the method that it replaces, and keep its state on the instance.
For a fault that only changes one field of a part's JSON, call `edits` in place of `fault`.
The tests run the harness against every fault, and expect its clause to fail.

`beside` composes further faults on demand, from a clause and the fields beside which it is lost.
"""

# Importing a module registers its faults, so this is the order in which they are listed.
from . import refusals, requests, answers, options, routes, serving, circumstances, neighbours, lifecycle  # noqa: I001
from . import second_thoughts
from .beside import composed_fault
from .registry import FAULTS, Fault, UnknownFault

__all__ = [
    "FAULTS",
    "Fault",
    "UnknownFault",
    "answers",
    "circumstances",
    "find_fault",
    "lifecycle",
    "neighbours",
    "options",
    "refusals",
    "requests",
    "routes",
    "second_thoughts",
    "serving",
]


def find_fault(name: str) -> Fault:
    """Return the named fault, or the composed one if the name has a colon. Raise `UnknownFault` if there is none."""
    if ":" in name:
        return composed_fault(name)
    if name not in FAULTS:
        raise UnknownFault("fault", name, FAULTS)
    return FAULTS[name]
