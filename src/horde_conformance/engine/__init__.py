"""Runs the cases: puts them in order, sends each with its controls, and stores what `judge` makes of them."""
