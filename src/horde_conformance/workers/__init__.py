"""Scripted workers of our own, which see the other end of each request."""
