"""The output folder: one whole set of reports, no results lost, and no other file touched."""

import errno
import json
import shutil
from pathlib import Path

import pytest

from horde_conformance.report import files

from support.harness import ROOT, suite

SOME = ("--suite", "cases.yaml")
SET = ["badge.svg", "junit.xml", "report.html", "results.json", "summary.md"]


def names(folder="reports"):
    return sorted(path.name for path in Path(folder).iterdir())


def test_x_ends_at_the_first_failure(front, run):
    outcome = run(front.url, *SOME, "-x", "--concurrency", 1)
    assert outcome.code == 1
    assert outcome.having("skip") == ["zzz"]
    assert "Could not judge" not in outcome.text


def test_a_second_run_into_a_busy_folder_is_refused(front, run):
    busy = files.Folder(Path("reports"))
    busy.begin()
    outcome = run(front.url, *SOME)
    assert outcome.code == 2
    assert front.seen == []
    assert "another run is writing" in outcome.text
    busy._release()


@pytest.mark.parametrize(("broken", "code", "verdict"), [(True, 1, "NONCONFORMANT"), (False, 3, "NOTHING FAILED")])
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


def kept():
    return [path.read_bytes() for path in sorted(Path("reports/runs").iterdir())]


@pytest.mark.parametrize(
    "change",
    [{"format": 2}, {"exchanges": []}, {"reason": "\ud800"}, {"run": {"target": "https://other.example"}}],
    ids=["newer", "damaged", "not Unicode", "another front"],
)
def test_results_of_any_front_or_release_are_kept(front, run, change):
    stored = json.dumps(run(front.url, *SOME).results | change)
    Path("reports/results.json").write_text(stored)
    assert [run(front.url, *SOME).code for _ in range(2)] == [1, 1]
    assert (len(kept()), kept()[0]) == (2, stored.encode())


def test_the_last_twenty_runs_are_kept_and_no_other_file_among_them_is_touched(front, run):
    theirs = [Path("reports/runs", name) for name in ("notes.json", "2000-01-01T00-00-00.000000Z.json")]
    theirs[0].parent.mkdir(parents=True)
    for path in theirs:
        path.write_text('{"run": {"seed": "theirs"}}')
    for seed in range(23):
        run(front.url, *SOME, "-k", "xxx", "--seed", seed)
    assert [json.loads(stored)["run"]["seed"] for stored in kept()] == ["theirs", *range(2, 22), "theirs"]


def test_diff_and_report_take_a_kept_run(front, run, cli):
    for front.broken in (True, False):
        run(front.url, *SOME)
    [failed] = Path("reports/runs").iterdir()
    assert cli("diff", "reports/results.json", failed).code == 1
    assert cli("report", failed).results["verdict"] == "nonconformant"
    assert [json.loads(stored)["verdict"] for stored in kept()] == ["nonconformant", "conformant"]


def test_a_file_named_runs_stops_the_run_and_nothing_is_lost(front, run):
    run(front.url, *SOME)
    Path("reports/runs").write_text("theirs")
    before = contents()
    assert (run(front.url, *SOME).code, contents()) == (2, before)


def contents(folder="reports"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


PYTESTS_JUNIT = '<?xml version="1.0"?><testsuites name="pytest tests"><testsuite name="horde-conformance">'


@pytest.mark.parametrize("name", SET)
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


def test_an_interrupt_while_loading_loses_nothing(front, run):
    run(front.url, *SOME)
    files.Folder(Path("reports")).abandon()
    files.Folder(Path("reports")).abandon()
    assert names() == ["runs"]
    assert list(run(front.url, *SOME, "--last-failed").cases) == ["bbb"]
    assert names() == sorted([*SET, "runs"])
