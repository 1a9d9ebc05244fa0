"""One run: its plan, the order of its cases, and its results."""
