"""Judging: pure functions from an observation to a finding."""
