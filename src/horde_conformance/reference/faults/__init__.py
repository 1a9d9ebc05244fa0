"""Named ways to break the reference deployment, each a small override of one part."""

from . import options, refusals, routes, serving
from .registry import FAULTS, Fault

__all__ = ["FAULTS", "Fault", "options", "refusals", "routes", "serving"]
