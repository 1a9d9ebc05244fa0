"""What the ADRs and upstream's API say: the options, the codes, the routes, and what must happen to a request.

All of it is pure. Where the ADRs leave an outcome open, so does this package.
A *rule* is named by its option, as `trusted_workers` is, or by one of the constants in `rules`.
"""
