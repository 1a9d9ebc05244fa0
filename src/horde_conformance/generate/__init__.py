"""Requests that nobody wrote: drawn examples, the rows of an exploration, and smaller forms of a failing request."""
