"""The baseline and the diff."""

import json
import re
from pathlib import Path

import pytest

from horde_conformance import read_results
from horde_conformance.report.comparison import SideBySide
from horde_conformance.report.diff import Diff

from support.fronts import html, on_word
from support.harness import everything_written

# The two cases that the fault dry-run-null fails, one that lists-long fails, and one that passes throughout.
FEW_CASES = "horde.dry_run:null or only-with-ignore-long or dry-run-escaped"
BASELINE = ("--baseline", "known.yaml", "-k", FEW_CASES)
KNOWN = Path("known.yaml")


@pytest.fixture
def broken(start, run):
    """A front that fails two cases, and a baseline that lists their bug with a reason."""
    front = start("dry-run-null")
    assert run(front.url, *BASELINE, "--update-baseline").code == 0
    KNOWN.write_text(KNOWN.read_text().replace('reason: ""', "reason: Fixed in the next release."))
    return front


def test_a_known_failure_changes_the_exit_code_and_not_the_verdict(broken, run):
    outcome = run(broken.url, *BASELINE)
    assert outcome.code == 0
    assert outcome.results["verdict"] == "nonconformant"
    assert "gate holds" in Path("reports/badge.svg").read_text()
    cases = ["dry-run-value[horde.dry_run:null]", "dry-run-streamed[horde.dry_run:null]"]
    assert outcome.results["gate"]["known"] == dict.fromkeys(cases, "Fixed in the next release.")


def test_a_new_failure_breaks_the_gate_and_an_update_keeps_reasons(broken, start, run):
    worse = start("dry-run-null", "lists-long")
    outcome = run(worse.url, *BASELINE)
    assert outcome.code == 1
    assert "Not in the baseline: only-with-ignore-long[only]" in outcome.text
    assert run(worse.url, *BASELINE, "--update-baseline").code == 0
    assert run(worse.url, *BASELINE).code == 0
    assert "Fixed in the next release." in KNOWN.read_text()


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_an_update_keeps_comments_and_order(start, run, encoding, newline):
    text = """\
known_failures: # Ours
  # Above
  - case: "dry-run-value[horde.dry_run:null]" # Beside
    reason: |
      \U0001f600 # 1
      # 2
  # Goes with its entry
  - case: ghost
  - {case: unknown-key, reason: "é # 3"}\t# After a tab
# Last
"""
    KNOWN.write_text(text, encoding=encoding, newline=newline)
    front = start("dry-run-null")
    for _ in range(2):
        assert run(front.url, *BASELINE, "--update-baseline").code == 0
        assert KNOWN.read_text(encoding="utf-8").splitlines() == [
            "# Ours",
            "# Last",
            "format: 1",
            "known_failures:",
            "  # Above",
            "  # Beside",
            '  - clause: "public-dry-run"',
            '    title: "`horde.dry_run` is not refused on the public front when its value is `null`"',
            '    reason: "\\U0001F600 # 1\\n# 2\\n"',
            "    fails: not-refused",
            "    checks: [dry_run]",
            "    when: {}",
            "    cases:",
            "      not-refused: ['dry-run-streamed[horde.dry_run:null]', 'dry-run-value[horde.dry_run:null]']",
            "    example: dry-run-value[horde.dry_run:null]",
            "  # After a tab",
            '  - case: "unknown-key"',
            '    reason: "é # 3"',
        ]


def test_an_entry_that_passes_breaks_the_gate(broken, start, run):
    mended = start()
    outcome = run(mended.url, *BASELINE)
    assert outcome.code == 1
    assert outcome.results["verdict"] == "conformant"
    assert "it passes now" in outcome.text
    for name in ("summary.md", "badge.svg", "report.html"):
        assert "gate broken" in Path("reports", name).read_text()
    assert run(mended.url, *BASELINE, "--update-baseline").code == 0
    assert run(mended.url, *BASELINE).code == 0


def test_an_entry_that_names_no_case_breaks_the_gate(broken, run):
    KNOWN.write_text(KNOWN.read_text() + "  - case: ghost\n")
    outcome = run(broken.url, *BASELINE)
    assert outcome.code == 1
    assert "ghost (there is no such case)" in outcome.text


def test_an_entry_outside_the_selection_is_left_alone(broken, run):
    assert run(broken.url, "--baseline", KNOWN, "-k", "dry-run-escaped", "--update-baseline").code == 0
    assert "Fixed in the next release." in KNOWN.read_text()


@pytest.mark.parametrize("update", [[], ["--update-baseline"]])
@pytest.mark.parametrize("word", [b"", b"dry\\u005f"], ids=["every case", "one case"])
def test_an_inconclusive_run_is_not_excused_and_writes_nothing(broken, start, run, update, word):
    before = KNOWN.read_bytes()
    front = start("dry-run-null", gateway=on_word(word, html(403)))
    outcome = run(front.url, *BASELINE, *update)
    assert outcome.code == 3
    assert ("The baseline was not written: the run did not judge" in outcome.text) == bool(update)
    assert KNOWN.read_bytes() == before


def test_a_baseline_that_cannot_be_written_is_refused_before_anything_is_sent(start, run):
    Path("file").touch()
    front = start()
    outcome = run(front.url, "-k", "dry-run-value", "--baseline", "file/known.yaml", "--update-baseline")
    assert outcome.code == 2
    assert front.seen == []
    assert "cannot write to file" in outcome.text


def test_a_bad_baseline_is_refused_before_anything_is_sent(start, run):
    KNOWN.write_text("known_failures:\n  - case: a\n    reson: x\n")
    front = start()
    outcome = run(front.url, *BASELINE, "--update-baseline")
    assert outcome.code == 2
    assert front.seen == []
    assert "known.yaml:3: unknown key 'reson'; did you mean 'reason'?" in outcome.text


@pytest.mark.parametrize(
    ("old", "new", "kind", "code"),
    [
        ("pass", "fail", "regressed", 1),
        ("warn", "fail", "regressed", 1),
        (None, "fail", "new", 1),
        ("inconclusive", "fail", "newly judged", 1),
        ("fail", "pass", "fixed", 0),
        ("fail", "inconclusive", "no longer judged", 0),
        ("pass", "skip", "no longer judged", 0),
        ("pass", "warn", "changed", 0),
        (None, "pass", "new", 0),
        ("fail", None, "vanished", 0),
        ("fail", "fail", "No case changed", 0),
    ],
)
def test_diff(cli, old, new, kind, code):
    for name, status in (("old.json", old), ("new.json", new)):
        cases = [{"id": "a", "clause": "c", "status": status}] if status else []
        results = {"format": 1, "verdict": "inconclusive", "clauses": [{"id": "c", "status": "skip"}], "cases": cases}
        Path(name).write_text(json.dumps(results))
    outcome = cli("diff", "old.json", "new.json")
    assert outcome.code == code
    assert outcome.text.splitlines()[1].startswith(kind)


def test_diff_after_an_upgrade_says_so_and_gives_the_new_cases_one_line(start, run, cli):
    old = run(start("dry-run-null").url, "--clause", "public-dry-run").results
    old |= {
        "verdict": "inconclusive",
        "causes": [],
        "cases": [case for case in old["cases"] if case["id"] == "dry-run-escaped"],
    }
    old["run"]["harness"] = "0.2.0"
    Path("old.json").write_text(json.dumps(old))
    outcome = cli("diff", "old.json", "reports/results.json")
    _, new, bug, upgrade = outcome.text.splitlines()
    assert outcome.code == 1
    added = len(json.loads(Path("reports/results.json").read_text())["cases"]) - 1
    assert re.match(rf"new +{added} cases, 2 failing: dry-run-value", new)
    assert re.match(r"new bug +public-dry-run", bug)
    assert "from 0.2.0 to" in upgrade
    assert len(cli("diff", "old.json", "reports/results.json", "-v").text.splitlines()) == added + 3


def test_diff_says_that_nothing_could_be_compared(start, run, cli):
    run(start(gateway=lambda request: html(502)).url, "--clause", "model-list")
    text = cli("diff", "reports/results.json", "reports/results.json").text
    assert "nothing could be compared" in text
    assert "No case changed" not in text


def test_beside_a_new_failure_a_stale_entry_is_no_reason_to_update(broken, start, run):
    outcome = run(start("lists-long").url, *BASELINE)
    assert len(outcome.results["gate"]["stale"]) == 1
    assert "ADR 0020: 1 new bug" in Path("reports/badge.svg").read_text()
    assert "horde-conformance: 1 new bug" in Path("reports/summary.md").read_text()
    assert "1 NEW BUG" in outcome.text
    assert "--update-baseline" not in outcome.text + everything_written()


def test_an_update_prints_each_entry_that_it_adds_or_removes(broken, start, run):
    outcome = run(start("lists-long").url, *BASELINE, "--update-baseline")
    [added], [removed] = outcome.results["gate"]["added"], outcome.results["gate"]["removed"]
    assert (added.partition(":")[0], removed.partition(":")[0]) == ("only-ignore", "public-dry-run")
    for text in (outcome.text, *(Path("reports", name).read_text() for name in ("summary.md", "report.html"))):
        assert added in text and removed in text
    assert "Fixed in the next release." in outcome.text


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (["colon-code-rewritten"], ["colon-suffix-stripped"], 1),
        (["colon-code-rewritten"], ["colon-not-reserved"], 1),
        (["colon-with-tools"], ["colon-with-tools", "colon-model:seed"], 1),
        (["colon-with-tools"], ["colon-with-tools"], 0),
    ],
)
def test_diff_and_the_comparison_go_by_bugs(start, run, cli, old, new, code):
    for seed, faults in enumerate((old, new)):
        run(start(*faults).url, "--clause", "colon-model", "--examples", 2, "--seed", seed, "--out", seed)
    assert cli("diff", "0/results.json", "1/results.json").code == code
    [row] = SideBySide([(name, read_results(Path(name, "results.json"))) for name in "01"]).rows
    assert bool(row.differing_cases) == bool(code)


def fixed_between(old, new):
    before, after = (read_results(Path(folder, "results.json")) for folder in (old, new))
    return [found.bug.when for found in Diff(before, after).fixed_bugs]


def test_one_of_two_bugs_in_an_explored_case_can_be_fixed(start, run):
    for folder, faults in {"old": ["lists-with-tools", "only-ignore:seed"], "new": ["lists-with-tools"]}.items():
        run(start(*faults).url, "--clause", "only-ignore", "--examples", 1, "--out", folder)
    assert fixed_between("old", "new") == [{"seed": "any"}]


def test_a_pass_with_another_seed_is_not_called_a_fix(start, run):
    for folder, faults, seed in (("old", ["dry-run-null"], 7), ("same", [], 7), ("other", [], 8)):
        run(start(*faults).url, "-k", "generated-dry-run", "--examples", 1, "--seed", seed, "--out", folder)
    assert (fixed_between("old", "same"), fixed_between("old", "other")) == ([{}], [])


def test_diff_can_fail_on_lost_coverage(start, run, cli):
    front = start()
    run(front.url, "--clause", "no-profiles", "--clause", "model-list", "--out", "old")
    run(front.url, "--clause", "model-list", "--out", "new")
    old, new = "old/results.json", "new/results.json"
    assert cli("diff", old, new).code == 0
    assert cli("diff", old, new, "--require-coverage").code == 1
    assert cli("diff", new, old, "--require-coverage").code == 0


def test_the_summary_lists_every_entry_to_remove_or_says_how_many_more(start, run):
    KNOWN.write_text("known_failures:\n" + "".join(f"  - case: ghost{number}\n" for number in range(130)))
    run(start().url, *BASELINE)
    summary = Path("reports/summary.md").read_text()
    assert all(words in summary for words in ("has 130 entries", "ghost99", "and 30 more"))


@pytest.mark.parametrize("typed", ["2.10", "007", "1e3", "0x1F", "true", ".inf", "2026-01-01"])
def test_an_update_keeps_a_reason_as_it_was_typed(broken, run, typed):
    KNOWN.write_text(KNOWN.read_text().replace("Fixed in the next release.", typed))
    outcome = run(broken.url, *BASELINE, "--update-baseline")
    assert set(outcome.results["gate"]["known"].values()) == {typed}
    assert KNOWN.read_text().count(f'reason: "{typed}"') == 1


def test_an_update_follows_a_link_and_keeps_permissions(broken, start, run):
    Path("shared").mkdir()
    real = KNOWN.rename("shared/real.yaml")
    real.chmod(0o664)
    KNOWN.symlink_to(real)
    outcome = run(start().url, *BASELINE, "--update-baseline")
    assert KNOWN.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o664
    assert "known_failures: []" in real.read_text()
    assert len(outcome.results["gate"]["removed"]) == 1


def test_the_demo_updates_no_baseline(broken, cli):
    before = KNOWN.read_bytes()
    assert cli("demo", *BASELINE, "--update-baseline").code == 2
    assert KNOWN.read_bytes() == before


@pytest.mark.parametrize(
    ("settings", "variables", "arguments"),
    [
        ("update-baseline = true", {}, []),
        ("[profiles.a]\nupdate-baseline = true", {}, ["--profile", "a"]),
        ("", {"HORDE_CONFORMANCE_UPDATE_BASELINE": "1"}, []),
        ('url = "https://other.example"', {}, ["--update-baseline"]),
    ],
)
def test_an_update_is_asked_for_each_time_and_for_the_baselines_own_front(
    broken, start, run, monkeypatch, settings, variables, arguments
):
    Path("horde-conformance.toml").write_text(f'baseline = "known.yaml"\n{settings}')
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    before = KNOWN.read_bytes()
    front = start()
    outcome = run(front.url, *arguments)
    assert outcome.code == 2
    assert front.seen == []
    assert KNOWN.read_bytes() == before
    assert "--update-baseline" in outcome.text


def test_a_baseline_remembers_a_remote_front_and_no_other_front_updates_it(start, run):
    staging = start("dry-run-null").url.replace("127.0.0.1", "staging.example")  # In memory, only the port counts.
    for _ in range(2):
        assert run(staging, *BASELINE, "--update-baseline").code == 0
    before = KNOWN.read_text()
    assert f'target: "{staging}"' in before
    outcome = run(start().url, *BASELINE, "--update-baseline")
    assert outcome.code == 2
    assert KNOWN.read_text() == before
    assert run(start("dry-run-null").url, *BASELINE).code == 0


def test_an_update_keeps_a_ticket_number_beside_its_reason(broken, run):
    KNOWN.write_text(KNOWN.read_text().replace("Fixed in the next release.", "see #12"))
    for _ in range(2):
        assert run(broken.url, *BASELINE, "--update-baseline").code == 0
        assert KNOWN.read_text().count('    reason: "see" #12\n') == 1
