"""What a folder remembers: a later run updates what it judged, and forgets nothing else."""

import json
import shutil
from pathlib import Path

import pytest
from starlette.responses import JSONResponse

from horde_conformance import read_results
from horde_conformance.report.matrix import matrix_of
from horde_conformance.report.picture import Picture

from support.fronts import COMPLETION, error
from support.harness import ROOT, one_case, suite

SOME = ("--suite", "cases.yaml")
PAIR = """
cases:
  - {id: first, clause: unknown-key, send: {horde: {a: 1}}, expect: refused}
  - {id: second, clause: unknown-key, send: {horde: {b: 1}}, expect: refused}
"""
OUTPUTS = ("summary.md", "report.html")


def picture():
    return Picture(read_results(Path("reports/results.json")))


def written(name):
    return Path("reports", name).read_text(encoding="utf-8")


def standing():
    """Return each case's status, and whether an earlier run gave it."""
    return {name: (entry.case.status, entry.is_earlier) for name, entry in picture().entries.items()}


def changes(outcome):
    return {change["id"]: change["kind"] for change in outcome.results["previous"]["changes"]}


@pytest.mark.parametrize(("mended", "expected"), [(False, {}), (True, {"bbb": "fixed"})])
def test_a_case_is_held_against_the_last_run_that_judged_it(front, run, mended, expected):
    assert run(front.url, *SOME).code == 1
    front.down = True
    assert set(changes(run(front.url, *SOME)).values()) == {"no longer judged"}
    front.down = False
    front.broken = not mended
    assert changes(run(front.url, *SOME)) == expected


def test_last_failed_takes_what_was_inconclusive(front, run):
    front.down = True
    run(front.url, *SOME)
    front.down = False
    run(front.url, *SOME, "-k", "xxx")
    assert list(run(front.url, *SOME, "--last-failed").cases) == ["bbb", "zzz"]


def test_a_run_of_another_rule_lists_the_failures_that_are_still_open(front, run):
    run(front.url, *SOME)
    outcome = run(front.url, "--clause", "model-list")
    assert (outcome.code, outcome.results["verdict"], outcome.having("fail")) == (0, "conformant", [])
    for text in (outcome.text, *map(written, OUTPUTS)):
        assert "1 earlier failure still open" in text.lower()
        assert "bbb" in text
    assert "still open" in written("badge.svg")
    [failure] = picture().failures
    request = failure.source.exchanges[failure.evidence.requests[-1].exchange]
    assert json.loads(request.body)["horde"]["b"] == 1


def test_after_a_fix_last_failed_gives_the_whole_state(front, run):
    run(front.url, *SOME)
    front.broken = False
    outcome = run(front.url, *SOME, "--last-failed")
    assert (outcome.code, list(outcome.cases), changes(outcome)["bbb"]) == (0, ["bbb"], "fixed")
    assert standing() == {"bbb": ("pass", False), "xxx": ("pass", True), "zzz": ("pass", True)}
    assert picture().failures == []
    assert run(front.url, *SOME, "--last-failed").code == 2


def test_a_rule_holds_once_runs_have_judged_all_of_it_between_them(start, run):
    front = start()
    run(front.url, "--clause", "no-profiles", "-k", "validated")
    assert picture().rules["no-profiles"].state == "partial"
    outcome = run(front.url, "--clause", "no-profiles", "-k", "not validated")
    assert picture().rules["no-profiles"].state == "holds"
    assert [clause["coverage"] for clause in outcome.results["clauses"]] == ["partial"]


def test_one_bug_that_two_runs_have_seen_is_one_failure(start, run):
    front = start("dry-run-null")
    failed = run(front.url, "--clause", "public-dry-run").having("fail")
    run(front.url, "-k", failed[0])
    [failure] = picture().failures
    assert [case.id for case in failure.cases] == failed
    assert not failure.is_earlier


def test_after_half_a_fix_an_open_failure_shows_a_case_that_still_stands(start, run):
    def refuses_one_key(request):
        return error(400, "no") if fixed and fixed[0] in request.body.get("horde", ()) else None

    fixed = []
    front = start("unknown-key-ignored", gateway=refuses_one_key)
    cases = suite(PAIR, "pair.yaml")
    [cause] = run(front.url, *cases).results["causes"]
    lead = cause["evidence"]["id"]
    fixed.append({"first": "a", "second": "b"}[lead])
    assert run(front.url, *cases, "-k", lead).code == 0
    [failure] = picture().failures
    assert failure.evidence.id != lead
    assert failure.command.endswith(f"-k {failure.evidence.id}")


def test_an_earlier_pass_does_not_hide_that_the_front_kept_a_case_from_being_judged(start, run):
    front = start(gateway=lambda request: error(400, "no") if front.refuses and "seed" in request.body else None)
    cases = one_case("send: {seed: 1}, given: {any_of: [served], otherwise: no seed}, expect: served")
    for front.refuses in (False, True):
        run(front.url, *cases, "--spend")
    assert standing() == {"a": ("skip", False)}
    run(front.url, *cases)
    assert standing() == {"a": ("pass", True)}


def test_exploring_at_a_lower_strength_does_not_close_a_failure(start, run):
    def refuses_dry_run_once_mended(request):
        return error(400, "no") if not front.broken and "dry_run" in request.body.get("horde", ()) else None

    front = start("dry-run-public", gateway=refuses_dry_run_once_mended)
    front.broken = True
    arguments = (front.url, "-k", "explore-dry-run", "--examples", 1)
    assert run(*arguments).code == 1
    front.broken = False
    weaker = run(*arguments, "--strength", 1)
    assert (weaker.code, weaker.results["history"], changes(weaker)) == (0, {"explore-dry-run": "fail"}, {})
    assert changes(run(*arguments, "--last-failed", "--seed", 3)) == {"explore-dry-run": "fixed"}


def test_the_matrix_keeps_a_failure_that_is_still_open(start, run):
    def drops_the_cap_in_streams(request):
        if front.broken and request.body.get("stream"):
            request.raw = request.raw.replace(b'"max_kudos": 1}', b'"max_kudos": 99}')

    front = start(gateway=drops_the_cap_in_streams)
    cases = suite("""
        cases:
          - &cap
            id: one
            clause: max-kudos
            send: {stream: true, horde: {max_kudos: 1}}
            expect: {status: 400, code: max_kudos_exceeded}
          - {<<: *cap, id: two}
    """)
    front.broken = True
    assert run(front.url, *cases).having("fail") == ["one", "two"]
    front.broken = False
    assert run(front.url, *cases, "-k", "one").code == 0
    [row] = [row for row in matrix_of(picture()).rows if row.option == "max_kudos"]
    assert (row.cell("stream").outcome, row.overall) == ("fails", "fails")


def test_last_failed_takes_a_case_that_had_passed_before_it_was_inconclusive(front, run):
    front.broken = False
    for front.down in (False, True):
        run(front.url, *SOME)
    front.down = False
    run(front.url, *SOME, "-k", "xxx")
    assert list(run(front.url, *SOME, "--last-failed").cases) == ["bbb", "zzz"]


def test_last_failed_is_no_pass_while_it_skips_an_earlier_failure(start, run):
    front = start("native-colon-reserved")
    assert run(front.url, "--native-url", front.native_url, "--clause", "native-colon-model").code == 1
    for _ in range(2):
        outcome = run(front.url, "--last-failed")
        assert outcome.code == 3
        assert "needs --native-url" in outcome.results["reason"]
    assert run(front.url, "--native-url", front.native_url, "--last-failed").code == 1


def test_last_failed_names_the_suite_that_it_lacks(front, run):
    run(front.url, *SOME)
    outcome = run(front.url, "--last-failed")
    assert outcome.code == 2
    assert "add --suite cases.yaml" in outcome.text


def test_an_outage_erases_nothing_and_shows_no_old_pass_as_green(front, run):
    run(front.url, *SOME)
    front.down = True
    for _ in range(2):
        assert run(front.url, *SOME).code == 3
        assert standing() == {"xxx": ("inconclusive", False), "bbb": ("fail", True), "zzz": ("inconclusive", False)}
    front.down = False
    run(front.url, *SOME, "-k", "xxx")
    assert standing() == {"xxx": ("pass", False), "bbb": ("fail", True), "zzz": ("pass", True)}


def test_the_run_after_a_first_outage_says_what_is_newly_judged(front, run):
    front.down = True
    run(front.url, *SOME)
    front.down = False
    outcome = run(front.url, *SOME)
    for text in (outcome.text, *map(written, OUTPUTS)):
        assert "3 newly judged (1 failing)" in text
        assert "could not judge" in text
        assert "No case changed" not in text


def test_an_outage_between_two_passes_leaves_a_trace(front, run):
    front.broken = False
    for front.down in (False, True, False):
        outcome = run(front.url, *SOME)
    assert [past["verdict"] for past in outcome.results["past_runs"]] == ["inconclusive", "conformant"]
    for text in (outcome.text, *map(written, OUTPUTS)):
        assert "could not judge" in text


def test_after_an_upgrade_new_cases_are_new_and_not_regressions(front, run):
    results = run(
        front.url, *suite("cases: [{id: xxx, clause: unknown-key, send: {horde: {x: 1}}, expect: refused}]", "old.yaml")
    ).results
    results["run"]["harness"] = "0.2.0"
    Path("reports/results.json").write_text(json.dumps(results))
    outcome = run(front.url, *SOME)
    assert changes(outcome) == {"bbb": "new", "zzz": "new"}
    for text in (outcome.text, *map(written, OUTPUTS)):
        assert "The harness went from 0.2.0" in text
        assert "2 new (1 failing)" in text


def test_a_case_that_has_left_its_file_is_forgotten(front, run):
    run(front.url, *SOME)
    cases = Path("cases.yaml")
    cases.write_text("".join(line for line in cases.read_text().splitlines(keepends=True) if "bbb" not in line))
    outcome = run(front.url, *SOME)
    assert (changes(outcome), outcome.results["earlier"]) == ({"bbb": "vanished"}, [])


def test_a_failure_about_an_option_that_the_front_is_said_to_lack_is_forgotten(start, run):
    front = start("guards-ignored")
    assert run(front.url, "--clause", "openai-guards").code == 1
    run(front.url, "--clause", "openai-guards,model-list", "--without-option", "openai_guards")
    assert picture().failures == []


def test_a_failure_that_no_case_owns_stands_until_its_whole_run_is_repeated(start, run):
    def says_hi_to_a_seed(request):
        return JSONResponse(COMPLETION) if front.broken and "seed" in request.body else None

    front = start(gateway=says_hi_to_a_seed)
    front.broken = True
    cases = suite("""
        clauses: [{id: no-hi, title: No Hi, rule: No Hi., never_served: [{reply.choices.0.message.content: Hi}]}]
        cases:
          - {id: own, clause: no-hi, expect: served}
          - {id: other, clause: chat-served, send: {seed: 1}, expect: served}
    """)
    arguments = (front.url, *cases, "--spend")
    assert run(*arguments).having("fail") == ["no-hi[any-answer]"]
    for clause in ("no-hi", "chat-served", "no-hi"):
        assert run(*arguments, "--clause", clause).results["history"]["no-hi[any-answer]"] == "fail"
    assert run(*arguments, "--last-failed").code == 1
    front.broken = False
    assert changes(run(*arguments, "--last-failed")) == {"no-hi[any-answer]": "fixed"}
    assert picture().failures == []


def test_the_results_do_not_grow_with_the_number_of_runs(front, run):
    sizes = []
    for _ in range(12):
        for name in ("xxx", "bbb"):
            run(front.url, *SOME, "-k", name)
        sizes.append(len(json.loads(written("results.json"))["earlier"]))
    assert set(sizes) == {1}
    assert len(picture().results.past_runs) == 10


def test_a_demo_with_other_faults_starts_afresh(cli, network):
    cli("demo", *suite(), "--fault", "unknown-key-ignored")
    other = suite("cases: [{id: b, clause: unknown-key, send: {horde: {b: 1}}, expect: refused}]", "other.yaml")
    assert cli("demo", *other).results["earlier"] == []


def test_a_folder_of_an_earlier_release_keeps_its_failures(cli, network):
    """That release kept only statuses in `history`, and the evidence in full-run/."""
    stored = ROOT / "tests/stored/0.2.0"
    shutil.copytree(stored, "reports/full-run")
    full = json.loads((stored / "results.json").read_bytes())
    failed = {case["id"]: "fail" for case in full["cases"] if case["status"] == "fail"}
    narrowed = full | {"verdict": "inconclusive", "cases": [], "history": failed}
    Path("reports/results.json").write_text(json.dumps(narrowed))
    cli("demo", *suite(PAIR), "-k", "first")
    assert {case.id for failure in picture().failures for case in failure.cases} == set(failed) != set()
