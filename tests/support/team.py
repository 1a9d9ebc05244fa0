"""A team's two releases, and the example folder."""

import json
import shutil
import tomllib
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


PRIORITY = "options:\n  priority: {enum: [low, high]}\n"
PROFILES = tomllib.loads((ROOT / "examples/team/horde-conformance.toml").read_text())["profiles"]


def gate_with_profile(profile, start, command, *options):
    """Copy the example folder, and run one of its profiles on the reference, with only the URLs replaced."""
    shutil.copytree(ROOT / "examples/team", ".", dirs_exist_ok=True)
    settings = PROFILES[profile]
    front = start(empty=settings.get("own-workers", False))
    native = ["--native-url", front.native_url] if "native-url" in settings else []
    outcome = command("run", front.url, *native, "--profile", profile, *options)
    assert outcome.code == 0
    return front, json.loads(Path(settings["out"], "results.json").read_text())


def gate_both_releases(start, command, *options):
    """Gate a release that has a new option, and one that lacks an old one as well."""
    Path("priority.yaml").write_text(PRIORITY)
    suites = ("--suite", "builtin:adr", "--suite", "priority.yaml")
    releases = [
        (start(*NEWER), [], "pass"),
        (start("option-missing"), ["--without-option=priority,include_reasoning"], "skip"),
    ]
    for front, missing, status in releases:
        outcome = command("run", front.url, *suites, *missing, "--rate", 0, "--strict", *options)
        assert (outcome.code, front.jobs) == (0, [])
        accepted = {option["name"]: option["accepted"] for option in outcome.results["options"]}
        assert (accepted["priority"], accepted["include_reasoning"]) == (status, status)
    assert "without include_reasoning, priority" in Path("reports/report.html").read_text()
