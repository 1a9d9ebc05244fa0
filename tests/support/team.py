"""A team's two releases, and the example folder that gates them."""

import json
import shutil
from pathlib import Path

from horde_conformance.reference.front import Front
from horde_conformance.reference.overrides import after, edited
from horde_conformance.reference.refusal import bad_request
from horde_conformance.reference.validation import FrontValidator

from .harness import ROOT


class HasPriority(FrontValidator):
    def admits(self, key, value, body):
        return super().admits(key, value, body) or key == "priority"

    def wrong_values(self, body):
        yield from super().wrong_values(body)
        if isinstance(body.get("horde"), dict) and body["horde"].get("priority", "low") not in ("low", "high"):
            yield bad_request("horde.priority", "Choose low or high.")


def _advertised(document):
    document = edited(document, "components.schemas.Priority", {"enum": ["low", "high"], "title": "Priority"})
    return edited(document, "components.schemas.Options.properties.priority", {"$ref": "#/components/schemas/Priority"})


NEWER = (HasPriority, after(Front, "document", _advertised))


def gate_both_releases(start, command, *options):
    shutil.copytree(ROOT / "examples/team", ".", dirs_exist_ok=True)
    for profile, front in (("staging", start(*NEWER)), ("production", start("option-missing"))):
        assert command("run", front.url, "--profile", profile, "--rate", 0, "--strict", *options).code == 0
        assert not front.jobs
    staging, production = (
        json.loads(Path("reports", name, "results.json").read_text()) for name in ("staging", "production")
    )
    accepted = [{option["name"]: option["accepted"] for option in each["options"]} for each in (staging, production)]
    assert [(each["priority"], each["include_reasoning"]) for each in accepted] == [("pass", "pass"), ("skip", "skip")]
    assert "without include_reasoning, priority" in Path("reports/production/report.html").read_text()
