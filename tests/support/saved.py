"""Results that a test writes by hand, to see how they are shown."""

import json
from pathlib import Path


def exchange(user, url="http://127.0.0.1:1/v1/chat/completions", **fields):
    """A request that is known by its `user`, and its answer."""
    return {"method": "POST", "url": url, "body": json.dumps({"user": user}), "status": 200, "response": "{}"} | fields


def one_bug(*exchanges, rules=1, **cause):
    """Save results with one bug, and return the file's name. The last exchange shows it, and the others are steps."""
    exchanges = exchanges or (exchange("last"),)
    sent = [{"role": "step", "exchange": index} for index in range(len(exchanges))]
    sent[-1]["role"] = "request"
    cases = [{"id": f"case-{n}", "clause": f"rule-{n}", "status": "fail"} for n in range(rules)]
    evidence = cases[0] | {"sent": sent, "expected": "refused", "got": "served"}
    usual = {"clause": "rule-0", "when": [], "request": None, "heading": "It is served", "command": "true"}
    results = {
        "format": 1,
        "verdict": "nonconformant",
        "clauses": [{"id": case["clause"], "status": "fail"} for case in cases],
        "cases": cases,
        "causes": [usual | {"cases": [case["id"] for case in cases], "evidence": evidence} | cause],
        "exchanges": exchanges,
    }
    Path("saved.json").write_text(json.dumps(results))
    return "saved.json"
