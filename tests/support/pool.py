"""Requests and workers' facts, for the tests of pure functions."""

from horde_conformance.workers.worker import FEATURES


def worker(role, **facts):
    usual = {"trusted": True, "validated": True, "slow": False, "features": FEATURES, "max_context_length": 4096}
    return {"id": role, "role": role, "models": ["m"], "serves_model": True} | usual | facts


def request(options, **fields):
    body = {"model": "m", "messages": [{"role": "user", "content": "Hi."}], "max_tokens": 16} | fields
    return body | {"horde": options} if options else body


POOL = [
    worker("plain"),
    worker("unvalidated", validated=False),
    worker("slow", slow=True),
    worker("untrusted", trusted=False),
]
