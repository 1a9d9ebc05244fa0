"""The console, JUnit, Markdown, the badge, curl lines, and rendering saved results."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import cmarkgfm
import pytest

from horde_conformance import Results, read_results
from horde_conformance.cases.loader import Catalogue
from horde_conformance.cases.suites import bundled_folders
from horde_conformance.report import console, digest, facts, replay, request_view, warnings
from horde_conformance.report.picture import Picture
from horde_conformance.results import Exchange, Run

from support.fronts import Validates422, error, html, on_word
from support.harness import ONLY_GUARANTEES, ROOT, everything_written, program, spawn, suite
from support.saved import exchange, one_bug

HOSTILE = "<script>alert(1)</script> \x12\x1b[31m\ud800\u202e ]]> | `x` [a](//b) $(touch pwned) '\n::error::x"
HOSTILE += " ~~a~~ www.example.org https://example.org a@example.org ```"
UNSAFE = cmarkgfm.cmark.Options.CMARK_OPT_UNSAFE  # Raw HTML is passed on, as GitHub does before its own filter.
MINIMAL = {
    "format": 1,
    "verdict": "nonconformant",
    "clauses": [{"id": "c", "status": "fail"}],
    "cases": [{"id": "a", "clause": "c", "status": "fail"}],
}


def test_the_console_shows_each_distinct_failure_once(start, run):
    outcome = run(start("unknown-key-ignored").url, "--clause", "unknown-key", "--clause", "only-ignore")
    for part in ("closed set of keys", "expected refused", "200, a completion", "curl -sS", "NONCONFORMANT"):
        assert outcome.text.count(part) == 1


def test_a_failing_console_ends_with_a_line_for_each_bug(start, run):
    run(start("dry-run-null", "lists-combined").url, "--clause", "public-dry-run,only-ignore")
    results = read_results(Path("reports/results.json"))
    lines = [line.text for line in console.summary(results, Path("reports"), verbose=False)]
    assert len(results.causes) == 2
    for line, cause in zip(lines[-2:], results.causes, strict=True):
        assert line.startswith(f"FAIL {cause.clause}: ")


@pytest.mark.parametrize("overrides", [(), (Validates422,)])
def test_the_console_of_a_passing_default_run_fits_one_screen(start, cli, overrides):
    outcome = cli("run", start(*overrides).url)
    rows = sum(len(line) // 100 + 1 for line in outcome.text.splitlines() if "cases done" not in line)
    assert outcome.code == 0
    assert rows <= 24


def test_differences_from_upstream_share_a_line_and_the_rules_have_none_unless_verbose(start, check):
    results = check(start(Validates422), clause="unknown-key")
    differences = len(warnings.groups(results.cases, strict=False))
    assert differences > 1
    for verbose, warning_lines, rule_lines in ((False, 1, 0), (True, differences, 1)):
        lines = [line.text for line in console.summary(results, None, verbose)]
        assert sum(line.startswith("WARN") for line in lines) == warning_lines
        assert sum(line.startswith("PARTLY CHECKED") for line in lines) == rule_lines


def test_a_warning_that_is_no_difference_keeps_its_own_line():
    case = {"id": "a", "clause": "c", "status": "warn", "reason": "declare it", "as_yaml": "options: {}"}
    results = Results.model_validate(MINIMAL | {"verdict": "conformant", "cases": [case]})
    text = "\n".join(line.text for line in console.summary(results, None, verbose=False))
    assert case["reason"] in text
    assert case["as_yaml"] in text


def test_jobs_that_an_error_may_hide_are_counted_as_a_range():
    assert "2 to 58 jobs" in digest.cost(Run(jobs_created=2, jobs_uncertain=56))


@pytest.mark.parametrize(
    ("selection", "holding"),
    [(["-k", "colon-escaped"], []), (["--clause", "model-list"], ["model-list"]), (["--skip-clause", "one-job"], None)],
)
def test_a_run_of_some_rules_is_never_headed_conformant(start, run, cli, selection, holding):
    outcome = run(start().url, *selection)
    assert (outcome.code, outcome.results["verdict"]) == (0, "conformant")
    if holding is not None:
        picture = Picture(read_results(Path("reports/results.json")))
        assert [rule.clause.id for rule in picture.holding_in_partial_run] == holding
    twice = ["reports/results.json"] * 2
    cli("report", *twice)
    pages = [Path("reports", name) for name in ("report.html", "comparison.html", "summary.md", "badge.svg")]
    for text in (outcome.text, cli("diff", *twice).text, *(page.read_text(encoding="utf-8") for page in pages)):
        assert "conformant" not in text.lower()


def test_the_summary_lists_the_bugs_and_the_gaps_before_any_evidence_or_note(start, run):
    outcome = run(start("lists-combined").url, "--clause", "only-ignore")
    [cause] = outcome.results["causes"]
    opening, _, rest = Path("reports/summary.md").read_text(encoding="utf-8").partition("\n### ")
    assert len(re.findall("^- ", opening, re.MULTILINE)) == 2  # The bug, and the rules that were not selected.
    for detail in (cause["command"], f"seed {outcome.results['run']['seed']}"):
        assert (detail in opening, detail in rest) == (False, True)


@pytest.mark.parametrize(
    ("when", "label", "has_curl"), [("history", "earlier", True), ("concurrency", "at once", False)]
)
def test_the_steps_of_a_bug_come_in_order_before_its_request(when, label, has_curl):
    saved = one_bug(exchange("one"), exchange("two"), exchange("last"), when=[when])
    [failure] = Picture(read_results(Path(saved))).failures
    requests = [(fact.label, json.loads(fact.text)["user"]) for fact in facts.of_bug(failure) if "user" in fact.text]
    assert requests == [(label, "one"), (label, "two"), ("request", "last")]
    assert replay.offers_curl(failure) == has_curl


@pytest.mark.parametrize(("tries", "repeats"), [((1, 4), 20), ((2, 30), 30)])
def test_the_curl_line_of_a_bug_that_comes_and_goes_is_a_loop(listen, tries, repeats):
    program("curl")
    front = listen(gateway=lambda request: error(418, "x"))
    results = read_results(Path(one_bug(exchange("step", front.url), exchange(HOSTILE, front.url), tries=tries)))
    text = "\n".join(line.text for line in console.summary(results, None, verbose=False))
    Path("replay.sh").write_text(re.search(r"^  replay +(.*)", text, re.MULTILINE)[1])
    answers = spawn("sh", "replay.sh").text.splitlines()
    assert [answer.split()[-1] for answer in answers] == ["418"] * repeats
    assert [request.body["user"] for request in front.seen] == ["step", HOSTILE] * repeats
    assert not Path("pwned").exists()


def test_the_curl_lines_name_a_variable_that_only_a_step_needs():
    step = exchange("first", headers={"Authorization": "Bearer $HORDE_API_KEY"})
    results = read_results(Path(one_bug(step, exchange("last"), when=["history"])))
    sentences = [line.text for line in console.summary(results, None, verbose=False) if "curl" not in line.text]
    assert any("HORDE_API_KEY" in sentence for sentence in sentences)


def test_a_long_request_on_one_line_is_still_json_and_begins_with_horde():
    body = {f"key_{number}": "x" * 100 for number in range(6)} | {"horde": {"a": 1, "b": 2}}
    shown = json.loads(request_view.brief(Exchange(**exchange("", body=json.dumps(body)))))
    assert (shown, next(iter(shown))) == (body, "horde")


@pytest.mark.parametrize(
    ("response", "events"),
    [
        ('data: {"a": "\u2028"}\n\ndata: [DONE]\n\n', ['data: {"a": "\u2028"}', "data: [DONE]"]),
        ('data: {"a": 1}\ndata: [DONE]\n', []),
    ],
)
def test_a_stream_is_shown_as_events_only_if_it_is_well_framed(response, events):
    assert request_view.stream_events(Exchange(**exchange("", response=response))) == events


def test_anchors_are_distinct_and_survive_a_chat(cli):
    ids = [*Catalogue(bundled_folders()).cases, "a.b", "a_b", "a-b", "a b.", "_a_", "é", "?", ""]
    cases = [{"id": case_id, "clause": "c", "status": "fail", "reason": "the same"} for case_id in ids]
    Path("saved.json").write_text(json.dumps(MINIMAL | {"cases": cases}))
    cli("report", "saved.json")
    anchors = re.findall(r' id="(case-[^"]*)"', Path("reports/report.html").read_text(encoding="utf-8"))
    assert len(set(anchors)) == len(ids)
    assert [anchor for anchor in anchors if not re.fullmatch("[A-Za-z0-9]+([-.][A-Za-z0-9]+)*", anchor)] == []


@pytest.mark.parametrize(
    "request_",
    [
        {"send": {"horde": {"nope": HOSTILE.replace("$", "$$")}}},
        {"raw": "nope\n\t'é' \\n %s \x1b"},
        {"send": {"horde": {"nope": "x" * 200_000}}},
        {"method": "PUT", "path": "/nope/[1]/{a}?b=1&c='", "raw": "@nope"},
        {"send": {"user": "nope"}, "pad_to": 5000, "headers": {"X-Empty": ""}},
    ],
    ids=["hostile", "raw", "long", "path", "padded"],
)
def test_a_curl_line_sends_the_same_request(listen, run, monkeypatch, request_):
    program("curl")
    monkeypatch.setenv("HORDE_API_KEY", "some-long-key")
    monkeypatch.setenv("HORDE_HEADER_X_ACCESS", "some-long-token")
    front = listen(gateway=on_word(b"nope", error(200, "x")))
    cases = suite(json.dumps({"cases": [{"id": "a", "clause": "unknown-key", "expect": "refused", **request_}]}))
    outcome = run(front.url, *cases, "--header", "X-Access: some-long-token")
    [first, *_] = [request for request in front.seen if b"nope" in request.raw]
    Path("replay.sh").write_text(re.search(r"^  replay +(.*)", outcome.text, re.MULTILINE)[1])
    assert spawn("sh", "replay.sh").code == 0
    again = front.seen[-1]
    assert again is not first
    assert again.method == first.method
    assert again.path == first.path
    assert again.raw == first.raw
    assert all(again.headers[name] == first.headers[name] for name in ("authorization", "x-access", "content-type"))
    assert not Path("pwned").exists()


def test_hostile_text_stays_text(start, run):
    front = start(gateway=on_word(b"nope", error(200, HOSTILE, HOSTILE)))
    case = {"id": HOSTILE, "title": HOSTILE, "clause": "mi|ne", "send": {"horde": {"nope": 1}}, "expect": "refused"}
    clause = {"id": "mi|ne", "title": HOSTILE, "rule": HOSTILE, "if_through": HOSTILE}
    outcome = run(front.url, *suite(json.dumps({"clauses": [clause], "cases": [case]})))
    assert outcome.code == 1
    assert "<script>" in outcome.text
    assert not re.search("[\x12\x1b\u202e]|^::", outcome.text, re.MULTILINE)
    assert "<script>" in ElementTree.parse("reports/junit.xml").find(".//testcase").get("name")
    page = cmarkgfm.github_flavored_markdown_to_html(Path("reports/summary.md").read_text(encoding="utf-8"), UNSAFE)
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<a |<del|\x1b", page)
    assert page.count("<td>") == 3


def test_junit_has_a_testcase_for_each_case(start, run):
    front = start("dry-run-public", gateway=on_word(b"priority", html(403)))
    outcome = run(front.url, *ONLY_GUARANTEES)
    root = ElementTree.parse("reports/junit.xml").getroot()
    assert sorted(case.get("name") for case in root.iter("testcase")) == sorted(outcome.cases)
    for status, tag, total in [
        ("fail", "failure", "failures"),
        ("inconclusive", "error", "errors"),
        ("skip", "skipped", "skipped"),
    ]:
        names = [case.get("name") for case in root.iter("testcase") if case.find(tag) is not None]
        assert names
        assert sorted(names) == sorted(outcome.having(status))
        assert sum(int(element.get(total)) for element in root.iter("testsuite")) == len(names)
    assert root.keys() == ["tests", "failures", "errors", "name"]  # What Jenkins's schema allows.


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--clause", "model-list", "--examples", 10], "--clause model-list selected 2 of"),
        (["-k", "generated-dry-run or dry-run-escaped"], "--examples 0 turned"),
        (["--suite", ROOT / "suites/routes.yaml", "-k", "trusted"], "ran in place of builtin:adr"),
    ],
)
@pytest.mark.parametrize("faults", [[], ["profile-prefix", "model-list-shape", "dry-run-public"]])
def test_a_partial_run_names_its_flags_everywhere(start, run, arguments, words, faults):
    outcome = run(start(*faults).url, *arguments)
    assert "PARTIAL RUN" in outcome.text
    assert "partial run" in ElementTree.parse("reports/badge.svg").getroot().get("aria-label")
    assert words in outcome.text
    assert words in Path("reports/summary.md").read_text()
    assert words in Path("reports/report.html").read_text()


def test_strict_warnings_make_no_claim_on_the_adrs(start, run):
    assert run(start(Validates422).url, "--strict", "--clause", "only-ignore").code == 1
    assert "No case failed, but --strict fails" in everything_written()
    assert "ADRs hold" not in everything_written()


@pytest.mark.parametrize("cases", [[], [{"id": "a", "clause": "c", "status": "skip"}]])
def test_results_without_a_judged_case_are_never_green(cli, cases):
    Path("saved.json").write_text(json.dumps(MINIMAL | {"verdict": "conformant", "cases": cases}))
    assert cli("report", "saved.json").code == 0
    assert "inconclusive" in Path("reports/badge.svg").read_text()


@pytest.mark.parametrize("status", ["pass", "warn"])
def test_a_run_that_ends_early_with_every_case_judged_counts_no_unjudged_cases(cli, status):
    results = {
        "format": 1,
        "verdict": "inconclusive",
        "run": {"ended_early": True},
        "clauses": [{"id": "c", "status": status}],
        "cases": [{"id": "a", "clause": "c", "status": status}],
    }
    Path("saved.json").write_text(json.dumps(results))
    assert cli("report", "saved.json").code == 0
    assert "The run could not finish its checks." in Path("reports/summary.md").read_text()


def test_verbose_shows_each_case_with_its_exchanges(start, run):
    text = run(start().url, *suite(), "-v").text
    assert re.search(r'PASS plain\n  request  POST .*"nope": 1.*\n +-> 400 Unsupported.*\n  control  POST', text)


def test_saved_results_render_to_the_same_reports(start, run, cli):
    run(start("lists-combined").url, "--clause", "only-ignore")
    assert cli("report", "reports/results.json", "--out", "again").code == 0
    for name in ("results.json", "report.html", "junit.xml", "summary.md", "badge.svg"):
        assert Path("again", name).read_bytes() == Path("reports", name).read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_smallest_results_file_renders(cli, encoding):
    Path("saved.json").write_text(json.dumps(MINIMAL), encoding=encoding)
    assert cli("report", "saved.json").code == 0
    assert "Nonconformant" in everything_written()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "damaged"),
        (json.dumps(MINIMAL)[:40], "damaged"),
        ("[]", "not a results file"),
        (json.dumps(MINIMAL | {"format": 2}), "newer"),
        (json.dumps(MINIMAL | {"cases": [{"id": "a"}]}), "cases.0.clause"),
        (json.dumps(MINIMAL | {"clauses": []}), "refers to a rule"),
        (json.dumps(MINIMAL | {"verdict": "conformant"}), "contradicts"),
        (json.dumps(MINIMAL | {"reason": "\ud800"}), "damaged"),
    ],
)
def test_a_bad_results_file_gets_a_clear_message(cli, content, cause):
    Path("bad.json").write_text(content)
    for outcome in (cli("report", "bad.json"), cli("diff", "bad.json", "bad.json")):
        assert outcome.code == 2
        assert cause in outcome.text


def test_list_shows_sources_cases_and_needs(cli):
    text = cli("list", "-v").text
    assert re.search(r"no-profiles: .*\n.*\n  source  ADR 0021", text)
    assert "trusted-workers  (needs --native-url and --spend; up to 3 jobs)" in text
    assert "not observable: " in text
    assert re.findall(r"^(\S+): ", cli("list", "-k", "colon-escaped").text, re.MULTILINE) == ["colon-model"]
    assert "quantised" in cli("list", "--conditions").text
    assert "horde-stripped" in cli("list", "--faults").text
