"""Turns cases into trials, whether they are written, generated or explored, and traces each failure to its cause."""
