"""Plumbing that knows nothing of a Horde: text, masking, YAML, files, signals and tasks."""
