"""Renders results. Nothing here knows the engine or the case files."""
