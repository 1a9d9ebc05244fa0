"""Holds a run against its baseline of known failures."""
