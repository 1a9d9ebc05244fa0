"""Named ways to break the reference deployment, each a small override of one part."""

from . import answers, options, refusals, requests, routes, serving
from .registry import FAULTS, Fault

__all__ = ["FAULTS", "Fault", "answers", "options", "refusals", "requests", "routes", "serving"]
