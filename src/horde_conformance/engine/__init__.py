"""Sends cases to a front and judges the answers. It imports neither pytest nor the reports."""
