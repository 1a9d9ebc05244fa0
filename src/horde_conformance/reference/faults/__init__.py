"""Named ways to break the reference deployment, each a small override of one part."""

from . import colon, dry_run, lists, options, routes, serving, unknown_keys
from .registry import FAULTS, Fault

__all__ = ["FAULTS", "Fault", "colon", "dry_run", "lists", "options", "routes", "serving", "unknown_keys"]
