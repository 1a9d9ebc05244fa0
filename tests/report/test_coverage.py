"""No output claims more than was shown."""

import json
import re
import shlex
from pathlib import Path

import pytest

from horde_conformance import read_results
from horde_conformance.cases.loader import Catalogue
from horde_conformance.cases.reach import is_decisive
from horde_conformance.cases.suites import bundled_folders
from horde_conformance.report import progress
from horde_conformance.report.activity import Activity, OpenRequest
from horde_conformance.report.coverage import coverage_of
from horde_conformance.report.options import option_rows
from horde_conformance.report.picture import Picture
from horde_conformance.results import CaseResult

from support.fronts import error, html
from support.harness import TRUSTED, everything_written, having, suite, sweep

ADR = Catalogue(["builtin:adr"])
OPTION_CLAUSES = [clause.id for clause in ADR.clauses.values() if clause.honours]


def case(status, **fields):
    return CaseResult(id="a", clause="c", status=status, **fields)


def picture():
    return Picture(read_results(Path("reports/results.json")))


def coverage(outcome):
    return {clause["id"]: clause["coverage"] for clause in outcome.results["clauses"]}


def dropping(option):
    """A gateway that takes one option out of every request."""

    def gateway(request):
        body = request.body
        if isinstance(body.get("horde"), dict) and option in body["horde"]:
            del body["horde"][option]
            request.raw = json.dumps(body).encode()

    return gateway


@pytest.mark.parametrize(
    ("cases", "has_other_cases", "expected"),
    [
        ([case("pass"), case("warn"), case("fail")], False, "full"),
        ([case("pass"), case("skip", applies=False)], False, "full"),
        ([case("fail", decisive=False)], False, "full"),
        ([case("pass"), case("skip")], False, "partial"),
        ([case("pass"), case("inconclusive")], False, "partial"),
        ([case("pass")], True, "partial"),
        ([case("pass", decisive=False), case("skip")], False, "none"),
        ([case("skip", applies=False)], False, "none"),
        ([], True, "none"),
    ],
)
def test_coverage(cases, has_other_cases, expected):
    assert coverage_of(cases, has_other_cases) == expected


def test_every_bundled_clause_has_a_case_that_could_show_it_broken():
    catalogue = Catalogue(bundled_folders())
    cases = catalogue.cases.values()
    decided = {each.clause for each in cases if is_decisive(each, catalogue.clauses[each.clause])}
    assert catalogue.clauses_with_cases - decided == {"errors.order"}  # Upstream documents no order, so it only warns.


@pytest.mark.parametrize("clause", sweep(OPTION_CLAUSES, quick=["trusted-workers", "context-fit", "include-reasoning"]))
def test_no_case_that_passes_without_its_option_counts_as_coverage(start, check, keys, clause):
    [option] = ADR.clauses[clause].honours
    results = check(start(gateway=dropping(option), empty=True), own_workers=True, clause=clause)
    assert having(results, "fail")
    assert [each.id for each in results.cases if each.status == "pass" and each.decisive] == []


def test_a_default_run_says_what_it_covers_and_how_to_check_the_rest(start, run):
    outcome = run(start().url, "--examples", 10)
    assert (outcome.code, outcome.results["verdict"]) == (0, "conformant")
    covered = coverage(outcome)
    assert [covered[name] for name in ("unknown-key", "options-combine", "trusted-workers")] == [
        "full",
        "partial",
        "none",
    ]
    full, partial, none = map(list(covered.values()).count, ("full", "partial", "none"))
    for text in (outcome.text, Path("reports/summary.md").read_text(encoding="utf-8")):
        assert f"{full} rules hold, {partial} are partly checked and {none} were not checked" in text
        assert "--own-workers" in text
    assert sum(len(gap.rules) for gap in picture().gaps) == partial + none
    assert f"{full} of {len(covered)} rules shown" in Path("reports/badge.svg").read_text()
    rows = {row.option.name: row.verdict for row in option_rows(picture())}
    assert (rows["only"], rows["max_kudos"], rows["openai_guards"]) == (
        "only accepted",
        "partly checked",
        "takes effect",
    )


def test_a_rule_that_was_checked_in_one_shape_names_the_others(cli, network):
    outcome = cli("demo", "--fault", "trusted-dropped-stream", "--clause", "trusted-workers", "--max-jobs", 3, "-v")
    assert (outcome.code, coverage(outcome)) == (0, {"trusted-workers": "partial"})
    assert re.search("^PARTLY CHECKED +trusted-workers .*not checked in a stream", outcome.text, re.MULTILINE)


def test_a_required_clause_needs_a_case_that_could_show_it_broken(start, run, monkeypatch):
    monkeypatch.setenv("HORDE_API_KEY", TRUSTED)
    monkeypatch.setenv("HORDE_SECOND_API_KEY", "second-is-trusted")
    front = start(gateway=dropping("trusted_workers"), empty=True)
    arguments = (front.url, *front.own, "--clause", "trusted-workers", "--examples", 10)
    unrequired = run(*arguments)
    assert (unrequired.code, unrequired.having("pass")) == (0, ["trusted-serves"])
    assert [(rule.clause.id, rule.state) for rule in picture().gaps[0].rules] == [("trusted-workers", "unchecked")]
    assert run(*arguments, "--require-clause", "trusted-workers").code == 3


def test_a_required_clause_must_be_selected(start, run):
    front = start()
    assert run(front.url, "-k", "unknown-key", "--require-clause", "options-per-request").code == 2
    assert front.seen == []
    assert run(front.url, "-k", "guards-off", "--require-clause", "openai-guards").code == 3


def test_last_failed_still_judges_a_required_clause(start, run):
    front = start("dry-run-null")
    run(front.url, "--clause", "public-dry-run")
    assert list(run(front.url, "--last-failed", "--require-clause", "model-list").clauses) == [
        "public-dry-run",
        "model-list",
    ]


def test_a_narrowed_run_counts_all_that_it_left_out(start, run):
    outcome = run(start().url, "-k", "colon-escaped", "-v")
    for text in (outcome.text, everything_written()):
        assert f"selected 1 of {len(ADR.cases)} cases" in text
    others = sum(case.clause == "colon-model" for case in ADR.cases.values()) - 1
    assert f"1 passed, {others} not selected" in outcome.text


def test_options_that_were_never_sent_are_not_checked(start, run):
    outcome = run(start(gateway=lambda request: html(502)).url)
    assert {(option["accepted"], option["honoured"]) for option in outcome.results["options"]} == {("skip", "skip")}
    assert option_rows(picture()) == []


def test_the_reason_why_a_teams_clause_skips_is_on_the_console(start, run):
    cases = suite("""
        clauses: [{id: ours, title: Ours holds, rule: It holds.}]
        cases:
          - {id: a, clause: unknown-key, send: {horde: {nope: 1}}, expect: refused}
          - {id: b, clause: ours, expect: served}
    """)
    assert re.search("Ours holds.*--spend", run(start().url, *cases).text)


def test_a_throttled_run_says_so_as_it_goes_and_in_its_reports(start, run, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LOG_LINES", 0)
    limited = [error(429, "rate_limited", headers={"Retry-After": "7"})] * 2
    front = start(gateway=lambda request: limited.pop() if limited and request.method == "POST" else None)
    outcome = run(front.url, *suite())
    assert (outcome.code, outcome.results["run"]["throttled"]) == (0, 2)
    assert re.search(r"cases done.*throttled \(2 answers of 429\)", outcome.text)
    for name in ("report.html", "summary.md"):
        assert re.search(r"throttled the run \(2 answers of 429\).*waited \d+ s", Path("reports", name).read_text())


def test_a_paced_run_says_for_how_long(start, run):
    outcome = run(start().url, "--clause", "max-kudos", "--rate", 0.5)
    facts = outcome.results["run"]
    assert 4 <= facts["paced_seconds"] <= facts["seconds"]
    assert "s of it slowed to --rate 0.5" in Path("reports/report.html").read_text()


@pytest.mark.parametrize(
    ("activity", "seconds_open", "words"),
    [
        (Activity(9, {}, False, ""), 0, "9 requests"),
        (Activity(9, {}, False, "--rate 1.4"), 9, "9 requests, keeping to --rate 1.4"),
        (Activity(9, {}, False, "--rate 1.4", OpenRequest("a", 0)), 40, "waiting 40 s for a"),
        (Activity(9, {}, False, "", OpenRequest("", 0)), 40, "waiting 40 s for an answer"),
        (Activity(9, {}, False, "", OpenRequest("a", 0)), 1, "9 requests, now a"),
        (Activity(9, {503: 1, 429: 3}, True, ""), 40, "throttled (3 answers of 429 and 1 answer of 503), waiting"),
    ],
)
def test_the_progress_line_names_what_holds_the_run_back(activity, seconds_open, words):
    assert progress.traffic_in_words(activity, seconds_open) == words


@pytest.mark.parametrize(
    ("fault", "own_workers", "selection"),
    [
        ("dry-run-null", False, "public-dry-run"),
        ("trusted-dropped-stream", True, "trusted-workers"),
        ("filter-sticks", True, "options-per-request"),
    ],
)
def test_the_command_of_each_cause_shows_it_again(start, run, cli, keys, fault, own_workers, selection):
    Path("horde-conformance.toml").write_text(
        f'require-clause = ["model-list"]\nclause = ["model-list", "{selection}"]'
    )
    front = start(fault, empty=own_workers)
    first = run(front.url, *(front.own if own_workers else ()))
    assert first.results["causes"]
    assert ("HORDE_SECOND_API_KEY" in first.text, "curl -sS" in first.text) == (own_workers, not own_workers)
    for cause in first.results["causes"]:
        again = cli(*shlex.split(cause["command"])[1:])
        assert again.code == 1
        assert cause["clause"] in [each["clause"] for each in again.results["causes"]]
