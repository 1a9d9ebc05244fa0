"""The output folder: one whole set, the history, and running a part again."""

import errno
import json
import shutil
from pathlib import Path

import pytest

from horde_conformance.report import files

from support.fronts import html
from support.harness import ROOT, suite

SOME = ("--suite", "cases.yaml")
SET = ["badge.svg", "junit.xml", "report.html", "results.json", "summary.md"]
CASES = """\
cases:
  - {id: xxx, clause: unknown-key, send: {horde: {x: 1}}, expect: refused}
  - {id: bbb, clause: unknown-key, send: {horde: {b: 1}}, expect: refused}
  - {id: zzz, clause: unknown-key, send: {horde: {z: 1}}, expect: refused}
"""


@pytest.fixture
def front(start):
    """A front that fails the case bbb while it is `broken`, and answers 502 while it is `down`."""
    suite(CASES)

    def gateway(request):
        if front.broken and b'"b": 1' in request.raw:
            request.raw = request.raw.replace(b'"b": 1', b'"slow_workers": true')
        return html(502) if front.down else None

    front = start(gateway=gateway)
    front.broken = True
    front.down = False
    return front


def changes(outcome):
    return {change["id"]: change["kind"] for change in outcome.results["previous"]["changes"]}


def names(folder="reports"):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.mark.parametrize(("mended", "expected"), [(False, {}), (True, {"bbb": "fixed"})])
def test_a_case_is_held_against_the_last_run_that_judged_it(front, run, mended, expected):
    assert run(front.url, *SOME).code == 1
    front.down = True
    assert set(changes(run(front.url, *SOME)).values()) == {"no longer judged"}
    front.down = False
    front.broken = not mended
    assert changes(run(front.url, *SOME)) == expected


def test_running_one_case_keeps_the_full_runs_reports_and_history(front, run):
    run(front.url, *SOME)
    full = Path("reports/results.json").read_bytes()
    for _ in range(2):
        assert changes(run(front.url, *SOME, "-k", "xxx")) == {"bbb": "not selected", "zzz": "not selected"}
    assert names("reports/full-run") == SET
    assert Path("reports/full-run/results.json").read_bytes() == full
    assert list(run(front.url, *SOME, "--last-failed").cases) == ["bbb"]
    front.broken = False
    assert changes(run(front.url, *SOME)) == {"bbb": "fixed"}
    assert run(front.url, *SOME, "--last-failed").code == 2


def test_last_failed_takes_what_was_inconclusive(front, run):
    front.down = True
    run(front.url, *SOME)
    front.down = False
    run(front.url, *SOME, "-k", "xxx")
    assert list(run(front.url, *SOME, "--last-failed").cases) == ["bbb", "zzz"]


def test_x_ends_at_the_first_failure(front, run):
    outcome = run(front.url, *SOME, "-x", "--concurrency", 1)
    assert outcome.code == 1
    assert outcome.having("skip") == ["zzz"]
    assert "Could not judge" not in outcome.text


def test_a_second_run_into_a_busy_folder_is_refused(front, run):
    busy = files.Folder(Path("reports"))
    busy.begin(narrowed=False, partial=False)
    outcome = run(front.url, *SOME)
    assert outcome.code == 2
    assert front.seen == []
    assert "another run is writing" in outcome.text
    busy._release()


@pytest.mark.parametrize(("broken", "code", "verdict"), [(True, 1, "NONCONFORMANT"), (False, 3, "CONFORMANT")])
def test_a_full_disk_still_gives_the_verdict_and_leaves_no_part_of_a_set(
    front, run, monkeypatch, broken, code, verdict
):
    def full(results):
        yield "<"
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setitem(files._RENDERERS, "junit.xml", full)
    front.broken = broken
    outcome = run(front.url, *SOME)
    assert outcome.code == code
    assert names() == []
    assert f"\n{verdict}" in outcome.text
    assert "No space left" in outcome.text


def test_report_leaves_one_whole_set_and_a_comparison_leaves_a_runs_own(front, run, cli):
    run(front.url, *SOME, "--out", "a")
    front.broken = False
    run(front.url, *SOME)
    own = Path("a/report.html").read_bytes()
    assert cli("report", "a/results.json", "reports/results.json", "--out", "a").code == 0
    assert Path("a/report.html").read_bytes() == own
    assert names("a") == sorted([*SET, "comparison.html"])
    assert cli("report", "a/results.json", "--out", "b").code == 0
    assert names("b") == SET


def test_a_damaged_history_is_ignored(front, run):
    results = run(front.url, *SOME).results
    results["cases"][0]["id"] = "\ud800"
    Path("reports/results.json").write_text(json.dumps(results))
    assert run(front.url, *SOME).results["previous"] is None


def contents(folder="reports"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


PYTESTS_JUNIT = '<?xml version="1.0"?><testsuites name="pytest tests"><testsuite name="horde-conformance">'


@pytest.mark.parametrize("name", [*SET, "full-run/junit.xml"])
@pytest.mark.parametrize("text", ["", PYTESTS_JUNIT, '{"format": 1, "tool": "other"}'])
def test_another_tools_file_stops_the_run_before_anything_is_sent(front, run, name, text):
    foreign = Path("reports", name)
    foreign.parent.mkdir(parents=True)
    foreign.write_text(text)
    outcome = run(front.url, *SOME)
    assert outcome.code == 2
    assert front.seen == []
    assert contents() == {foreign: text.encode()}
    assert str(foreign) in outcome.text
    assert "--out" in outcome.text


def test_no_command_replaces_another_tools_page(front, run, cli):
    run(front.url, *SOME, "--out", "a")
    Path("reports").mkdir()
    Path("reports/report.html").write_text("<!doctype html><title>Coverage</title>")
    before = contents()
    for command in (["demo", *SOME], ["report", "a/results.json"], ["report", "a/results.json", "a/results.json"]):
        assert cli(*command).code == 2
        assert contents() == before


def test_a_link_is_not_ours_even_if_it_leads_to_our_report(front, run):
    run(front.url, *SOME, "--out", "a")
    Path("reports").mkdir()
    Path("reports/junit.xml").symlink_to("../a/junit.xml")
    assert run(front.url, *SOME).code == 2
    assert Path("reports/junit.xml").is_symlink()


def test_a_file_that_another_tool_writes_during_the_run_stays(start, run):
    def writes(request):
        Path("reports/junit.xml").write_text("theirs")

    outcome = run(start(gateway=writes).url, *suite())
    assert outcome.code == 3
    assert contents() == {Path("reports/junit.xml"): b"theirs"}


def test_an_earlier_releases_reports_are_ours_and_other_names_are_left_alone(front, run):
    shutil.copytree(ROOT / "tests/stored/0.2.0", "reports")
    assert run(front.url, *SOME).code == 1
    assert {*SET, "cases.yaml"} <= {*names()}


@pytest.mark.parametrize("selection", [[], ["-k", "xxx"]])
def test_the_demo_goes_beside_a_real_run(front, run, cli, selection):
    run(front.url, *SOME)
    run(front.url, *SOME, *selection)
    real = contents()
    for _ in range(2):
        assert "Report: reports/demo/report.html" in cli("demo", *SOME).text
    assert real.items() <= contents().items()


def test_report_replaces_the_demo_and_the_same_run_but_no_other_run(front, run, cli):
    run(front.url, *SOME, "--out", "a")
    run(front.url, *SOME, "-k", "xxx", "--out", "b")
    cli("demo", *SOME)
    for _ in range(2):
        assert cli("report", "a/results.json").code == 0
    before = contents()
    outcome = cli("report", "b/results.json")
    assert outcome.code == 2
    assert contents() == before
    assert "--out" in outcome.text


def test_a_run_of_another_suite_does_not_take_the_place_of_the_whole_suites(front, run):
    results = run(front.url, *SOME).results
    results["run"]["selection"] = ""  # As a run of the whole bundled suite has it. A real one takes seconds.
    Path("reports/results.json").write_text(json.dumps(results))
    whole = Path("reports/results.json").read_bytes()
    run(front.url, *SOME)
    run(front.url, *SOME, "-k", "xxx")
    assert Path("reports/full-run/results.json").read_bytes() == whole


def test_an_interrupt_while_loading_keeps_the_full_runs_reports(front, run):
    run(front.url, *SOME)
    files.Folder(Path("reports")).abandon()
    files.Folder(Path("reports")).abandon()
    assert (names(), names("reports/full-run")) == (["full-run"], SET)
