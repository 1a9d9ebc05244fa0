"""Renders results. Nothing here knows how a run works, or reads case files."""
