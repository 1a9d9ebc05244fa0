"""Checks a deployed AI Horde chat front against ADR 0020 and ADR 0021."""

__version__ = "0.1.0"
