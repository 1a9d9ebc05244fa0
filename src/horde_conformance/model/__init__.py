"""What must happen to a request: whether it is refused, who may take it, what they are handed, what the client gets.

These are pure functions of a request and a pool. Where the ADRs leave an outcome open, so does the model.
A *rule* is named by its option, as `trusted_workers` is, or by one of the constants in `rules`.
"""
