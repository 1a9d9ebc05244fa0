"""Runs the cases: orders them, sends each, has it judged, and records the result."""
