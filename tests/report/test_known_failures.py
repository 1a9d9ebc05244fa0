"""Entries for a case or a clause, as users and earlier releases wrote them, and the baseline that we ship."""

import shutil
from pathlib import Path

import pytest
import yaml

from horde_conformance.baseline.entries import Exemption

from support.fronts import Validates422
from support.harness import ROOT, TRUSTED, having, sweep

KNOWN = Path("known.yaml")
BASELINE = ("--baseline", KNOWN)
UPDATE = (*BASELINE, "--update-baseline")
LISTS = ("--clause", "only-ignore")
FIVE_IDS = ("only-first-five", "ignore-first-five")


def entries():
    return yaml.safe_load(KNOWN.read_text())["known_failures"]


def test_a_clause_entry_excuses_no_other_clause(start, run):
    KNOWN.write_text("known_failures:\n  - {clause: only-ignore, reason: Ticket 7}")
    outcome = run(start("lists-combined", "dry-run-null").url, "--guarantees", *BASELINE)
    gate = outcome.results["gate"]
    assert (outcome.code, set(gate["known"].values())) == (1, {"Ticket 7"})
    assert {outcome.cases[name]["clause"] for name in gate["new"]} == {"public-dry-run"}


@pytest.mark.parametrize(
    ("entry", "selection", "why"),
    [
        ("clause: only-ignore", LISTS, "none of its cases fails now"),
        ("clause: only-ignore", ("-k", "only-with-ignore-long"), None),
        ("clause: only-ignore", ("--clause", "model-list"), None),
        ("clause: max-kudos", ("--clause", "max-kudos"), None),  # The bug may show only with --spend.
        ("clause: max-kudos, example: 'max-kudos-caps[stream:true]'", ("--clause", "max-kudos"), "it passes now"),
        ("clause: routes.healthz", LISTS, None),
        ("clause: ghost", LISTS, "there is no such rule"),
        ("clause: only_ignore", LISTS, "there is no such rule; did you mean only-ignore?"),
    ],
)
def test_a_clause_entry_is_stale_once_a_run_that_would_show_the_bug_does_not(start, run, entry, selection, why):
    KNOWN.write_text(f"known_failures: [{{{entry}}}]")
    front = start()
    outcome = run(front.url, *selection, *BASELINE)
    assert outcome.code == (1 if why else 0)
    assert why is None or f"Remove from the baseline: rule {entries()[0]['clause']} ({why}" in outcome.text
    assert run(front.url, *selection, *UPDATE).code == 0
    assert len(entries()) == (0 if why else 1)


def test_an_update_merges_case_entries_that_a_new_failure_joins(start, run):
    front = start("lists-combined")
    first, *others = run(front.url, *LISTS).having("fail")
    KNOWN.write_text(
        f"known_failures:\n  # See the ticket.\n  - {{case: '{first}', reason: Ticket 7}}\n"
        + "".join(f"  - case: '{name}'\n" for name in others[:-1])
    )
    assert run(front.url, *LISTS, *BASELINE).code == 1
    assert run(front.url, *LISTS, *UPDATE).code == 0
    assert [(entry["clause"], entry["reason"]) for entry in entries()] == [("only-ignore", "Ticket 7")]
    assert "  # See the ticket.\n  - clause:" in KNOWN.read_text()


def test_an_entry_that_goes_is_printed_with_its_reason_and_its_comments(start, run):
    KNOWN.write_text("known_failures:\n  # Bug 41\n  - {clause: only-ignore, reason: Soon.}")
    assert "its reason was: Soon. # Bug 41" in run(start().url, *LISTS, *UPDATE).text


def test_a_narrowed_update_leaves_an_open_clause_entry_open(start, run):
    KNOWN.write_text("known_failures: [{clause: colon-model}]")
    assert run(start("colon-not-reserved").url, "-k", "colon-position", *UPDATE).code == 0
    assert entries() == [{"clause": "colon-model", "reason": ""}]


def test_a_warning_that_was_listed_under_strict_is_not_stale_without_it(start, run):
    front = start(Validates422)
    assert run(front.url, "-k", "dry-run-escaped", "--strict", *UPDATE).code == 0
    assert entries()[0]["fails"] == "warning"
    assert run(front.url, "-k", "dry-run-escaped", *BASELINE).code == 0


def test_a_misspelt_exception_is_noted(start, run):
    KNOWN.write_text("known_failures: [{clause: colon-model, except: [colon-escapd]}, {case: only-ignore}]")
    front = start("colon-streamed")
    text = run(front.url, "--clause", "colon-model", *BASELINE).text
    assert "has colon-escapd in `except`, but there is no such case; did you mean colon-escaped?" in text
    assert "for the rule, write `clause:`" in text


def test_an_older_entry_excuses_any_failure(start, run):
    KNOWN.write_text("known_failures: [{case: colon-escaped}]")
    for fault in ("colon-not-reserved", "colon-suffix-stripped"):
        assert run(start(fault).url, "-k", "colon-escaped", *BASELINE).code == 0


@pytest.mark.parametrize(
    ("recorded", "seen", "is_excused"),
    [
        (["wrong-code"], ["wrong-code"], True),
        (["wrong-code"], ["wrong-code", "wrong-status"], False),
        (["wrong-status"], ["wrong-code"], True),
        (["wrong-code"], ["crash"], False),
        (["not-refused"], ["crash"], False),
        (["crash"], ["warning", "wrong-status"], True),
        (["warning"], ["wrong-code"], False),
    ],
)
def test_an_entry_excuses_its_own_ways_and_milder_ones(recorded, seen, is_excused):
    assert all(map(Exemption(case="a", fails=recorded).allows, seen)) == is_excused


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{reason: x}", "either 'case' or 'clause'"),
        ("{case: a, clause: b}", "either 'case' or 'clause'"),
        ("{case: a, fails: [not-refuse]}", "not-refused"),
        ("{case: a, example: b}", "belong to an entry with 'clause'"),
        ("{clause: a}\n  - {clause: a}", "listed twice"),
        ("{clause: a, fails: crash, when: {}}", "either 'example' or 'reproduction'"),
        ("{clause: a, fails: crash, when: {seed: 7}, example: b}", "true|false|null|any"),
        ("{clause: a, fails: crash, when: {}, exmple: b}", "did you mean 'example'"),
        ("{clause: only-ignore, fails: crash, when: {}, reproduction: nonsense}", "expected one item"),
    ],
)
def test_a_bad_entry_is_refused_with_its_line(network, run, entry, cause):
    KNOWN.write_text(f"known_failures:\n  - {entry}\n")
    outcome = run("http://127.0.0.1:9", *BASELINE)
    assert (outcome.code, cause in outcome.text, "known.yaml:" in outcome.text) == (2, True, True)


OLD_BASELINE = ROOT / "tests/stored/0.7.0/baseline.yaml"
OLD_BUGS = ("colon-streamed", "lists-with-tools")


@pytest.mark.parametrize("added", ["colon-first-entry", "colon-trailing", "colon-not-reserved", "only-ignore:seed"])
def test_an_entry_of_0_7_0_stands_for_one_bug(start, check, added):
    options = {"clause": "colon-model,only-ignore", "baseline": OLD_BASELINE, "examples": 1}
    assert check(start(*OLD_BUGS, added), **options).exit_code == 1


def test_an_update_turns_the_entries_of_0_7_0_into_bugs_with_their_reasons(start, run):
    shutil.copy(OLD_BASELINE, KNOWN)
    arguments = (start(*OLD_BUGS).url, "--clause", "colon-model,only-ignore", "--examples", 1)
    assert len(run(*arguments, *UPDATE).results["gate"]["removed"]) == 3
    assert [(entry["when"], entry["reason"]) for entry in entries()] == [
        ({"stream": "true"}, "The ticket is open."),
        ({"tools": "any"}, "Tools skip the check."),
    ]
    assert run(*arguments, *BASELINE).code == 0


def test_a_clause_entry_without_an_example_excuses_every_bug_of_the_clause_and_stays(start, run):
    KNOWN.write_text("known_failures: [{clause: colon-model, reason: All of it.}]")
    assert run(start("colon-streamed", "colon-trailing").url, "--clause", "colon-model", *UPDATE).code == 0
    assert entries() == [{"clause": "colon-model", "reason": "All of it."}]


@pytest.mark.parametrize("keyword", sweep(["five or sixth", "honoured and not explore"], quick=["five or sixth"]))
def test_upstreams_bug_is_called_so_and_the_named_baseline_excuses_it(start, cli, keys, keyword):
    front = start(*FIVE_IDS, empty=True)
    command = ("run", front.url, *front.own, "--rate", 0, "-k", keyword)
    red = cli(*command)
    assert (red.code, red.having("fail")) == (1, ["only-sixth", "ignore-beyond-five"])
    for text in (red.text, Path("reports/report.html").read_text(), Path("reports/summary.md").read_text()):
        assert "Upstream is known to have this bug" in text
    assert "add --baseline builtin:upstream" in red.text
    green = cli(*command, "--baseline", "builtin:upstream")
    assert (green.code, "Upstream is known" in green.text) == (0, False)


def test_a_worse_bug_in_the_same_cases_is_not_called_upstreams(start, run, monkeypatch):
    monkeypatch.setenv("HORDE_API_KEY", TRUSTED)
    front = start("ignore-unused", empty=True)
    outcome = run(front.url, *front.own, "--clause", "ignore-honoured")
    assert "ignore-beyond-five" in outcome.having("fail")
    assert "Upstream is known" not in outcome.text


def test_the_shipped_baseline_is_never_stale_and_never_written(start, run, keys):
    front = start(empty=True)
    arguments = (*front.own, "-k", "only-sixth", "--baseline", "builtin:upstream")
    assert run(front.url, *arguments).code == 0
    assert "cannot be changed" in run(front.url, *arguments, "--update-baseline").text
    assert "the only bundled baseline" in run(front.url, "--baseline", "builtin:other").text


def test_a_baseline_changes_the_status_of_no_case(start, check):
    KNOWN.write_text("known_failures: [{clause: colon-model}]")
    front = start("colon-not-reserved")
    without = having(check(front, clause="colon-model"), "fail")
    assert having(check(front, clause="colon-model", baseline=KNOWN, rate=1.4), "fail") == without
    assert len(without) > 30
