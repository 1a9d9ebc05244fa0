"""One word for each thing, in all that users read, and --help as the reference of flags."""

import html
import re
from pathlib import Path

import pytest

from horde_conformance import Results
from horde_conformance.cases.loader import Catalogue
from horde_conformance.cli.commands import COMMANDS
from horde_conformance.config.settings import Settings, options
from horde_conformance.report.headline import headline
from horde_conformance.report.picture import Picture

RETIRED = re.compile(r"(?i)\b(?:clause|cause|finding|(?:known|new) failure|row|factor|trial|shape|marker|probe)s?\b")
LITERAL = re.compile(r"[\w-]*-[\w-]+|\bclause:")  # A flag, an id such as unknown-key-shape, or the key.
MARKUP = re.compile(r"(?s)<(style|script)\b.*?</\1>|<[^>]*>")


def retired_words(text):
    """Return the lines that have one, outside literal names."""
    return [line for line in LITERAL.sub("", text).splitlines() if RETIRED.search(line)]


def readable(path):
    text = Path(path).read_text(encoding="utf-8")
    messages = re.findall(r' (?:message|title|aria-label|placeholder)="([^"]*)"', text)
    return html.unescape("\n".join([MARKUP.sub("\n", text), *messages]))


@pytest.fixture
def gate(cli, network):
    """Run the demo with a baseline that has a known bug, a stale entry, and an entry for no rule."""
    Path("known.yaml").write_text("known_failures: [{clause: only-ignore}, {clause: unknown-key}, {clause: ghost}]")
    selection = ["--clause", "unknown-key,only-ignore,public-dry-run", "--examples", 1, "--strength", 1]
    return lambda *arguments: cli("demo", *selection, "--baseline", "known.yaml", *arguments)


def test_no_output_of_a_failing_gate_has_a_retired_word(gate, cli):
    gate("--out", "old")
    failing = gate("--out", "new", "-v", "--fault", "lists-combined", "--fault", "dry-run-public")
    assert failing.code == 1
    both = ["old/results.json", "new/results.json"]
    others = [cli("diff", *both, "-v"), cli("report", *both, "--out", "both"), cli("list", "-v", "--guarantees")]
    files = ["new/report.html", "new/summary.md", "new/junit.xml", "new/badge.svg", *Path("both").glob("*.html")]
    texts = [failing.text, *(outcome.text for outcome in others), *map(readable, files)]
    assert retired_words("\n".join(texts)) == []


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=" ".join)
def test_help_has_no_retired_word_and_calls_no_flag_an_option(cli, command):
    text = cli(*command, "--help").text
    assert retired_words(text) == []
    assert not re.search(r"(?m)^options:", text)


def test_help_gives_the_true_defaults():
    helps = {name: arguments["help"] for name, arguments in options()}
    defaults = {name: Settings.model_fields[name].default for name in helps}
    assert [name for name, value in defaults.items() if value and f"(default: {value})" not in helps[name]] == []
    stated_limits = {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", helps["deployment"])}
    assert stated_limits == Catalogue(["builtin:adr"]).deployment_limits


def label_of(**results):
    return headline(Picture(Results.model_validate(results))).label


def test_a_gates_headline_counts_new_bugs_and_not_their_cases():
    cases = {"first": ["a", "b", "c"], "second": ["d", "e"], "known": ["f"]}
    label = label_of(
        verdict="nonconformant",
        clauses=[{"id": "rule", "status": "fail"}],
        cases=[{"id": name, "clause": "rule", "status": "fail"} for name in "abcdef"],
        causes=[{"clause": "rule", "when": [], "request": None, "cases": ids} for ids in cases.values()],
        gate={"baseline": "known.yaml", "new": cases["first"] + cases["second"], "known": {"f": ""}},
    )
    assert re.findall(r"\d+", label) == ["2"]


@pytest.mark.parametrize(("number", "word"), [(1, "one"), (3, "3"), (4, "four"), (5, "5")])
def test_the_headline_has_the_true_number_of_guarantees(number, word):
    ids = [f"rule-{n}" for n in range(number)]
    label = label_of(
        verdict="conformant",
        run={"guarantees": ids},
        clauses=[{"id": name, "status": "pass", "coverage": "full"} for name in ids],
        cases=[{"id": name, "clause": name, "status": "pass"} for name in ids],
    )
    assert word in label.split()
