"""A baseline that an update wrote excuses its bugs and no others, and the output folder decides nothing."""

import os
import random
from pathlib import Path

import pytest
import yaml

from horde_conformance import read_results
from horde_conformance.reference.faults import FAULTS
from horde_conformance.reference.faults.refusals import overlooks
from horde_conformance.report.picture import Picture

from support.fronts import error, on_word
from support.harness import GUARANTEES, one_case, partly_in_ci, suite, sweep
from support.pairs import Recorded, others_of_its_clause

KNOWN = Path("known.yaml")
BASELINE = ("--baseline", KNOWN)
UPDATE = (*BASELINE, "--update-baseline")
EXPLORING = ("--examples", 10)


def entries():
    return yaml.safe_load(KNOWN.read_text())["known_failures"]


@pytest.fixture
def record(start, run):
    """Record faults with the reason "Old.", and give a function that runs the same gate on other faults."""

    def record(faults, *selection):
        assert run(start(*faults).url, *selection, *UPDATE).code == 0
        KNOWN.write_text(KNOWN.read_text().replace('reason: ""', "reason: Old."))
        return lambda faults, *more, **options: run(start(*faults, **options).url, *selection, *BASELINE, *more)

    return record


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("colon-streamed", "colon-first-entry"),
        ("colon-streamed", "colon-trailing"),
        ("lists-with-tools", "only-ignore:seed"),
        ("unknown-key-null", "unknown-key-from-sdk"),
    ],
)
def test_a_second_bug_of_a_clause_is_new_and_has_no_reason(record, old, new):
    gate = record([old], "--clause", FAULTS[old].clause, *EXPLORING)
    assert gate([old, new]).code == 1
    failures = Picture(read_results(Path("reports/results.json"))).failures
    assert [(each.baseline_mark, each.baseline_reason) for each in failures] == [("new", ""), ("known", "Old.")]
    assert gate([old, new], "--update-baseline").code == 0
    assert [entry["reason"] for entry in entries()] == ["Old.", ""]


@pytest.mark.parametrize("rate", [0, 1.4])
def test_a_known_failure_that_fails_in_another_way_is_new_at_any_rate(record, rate):
    def crashes(request):
        return error(500, "Crash") if any(":free" in name for name in request.body.get("models", ())[1:]) else None

    gate = record(["colon-suffix-stripped"], "--clause", "colon-model")
    outcome = gate(["colon-suffix-stripped"], "--rate", rate, gateway=crashes)
    assert outcome.code == 1
    assert "colon-in-models-second[suffix]" in outcome.results["gate"]["changed"]


def test_a_condition_explains_cases_that_the_update_never_sent(record, start, run):
    record(["only-ignore:seed"], "--clause", "only-ignore", *EXPLORING)
    assert [(entry["clause"], entry["when"]) for entry in entries()] == [("only-ignore", {"seed": "any"})]
    ours = one_case(
        "send: {seed: 5, horde: {only: [$worker], ignore: [$other_worker]}}, expect: refused", "only-ignore"
    )
    outcome = run(start("only-ignore:seed").url, *ours, *BASELINE)
    assert (outcome.code, outcome.results["gate"]["known"]) == (0, {"a": "Old."})


def test_a_bug_fails_in_the_way_that_most_of_its_written_cases_do(record):
    record(["colon-streamed"], "--clause", "colon-model", *EXPLORING)
    assert (entries()[0]["fails"], list(entries()[0]["also"])) == ("wrong-code", ["not-refused"])


@pytest.mark.parametrize("fault", ["lists-combined", "only-ignore:seed", "lists-long"])
def test_the_reproduction_decides_whatever_else_of_the_clause_is_selected(record, start, run, fault):
    record([fault], "--clause", "only-ignore", *EXPLORING)
    narrow = ("-k", "only-with-ignore-empty", *BASELINE)
    broken, fixed = run(start(fault).url, *narrow), run(start().url, *narrow)
    assert (broken.code, broken.results["verdict"]) == (0, "nonconformant")
    assert (fixed.code, len(fixed.results["gate"]["stale"])) == (1, 1)
    assert run(start().url, "--clause", "model-list", *BASELINE).code == 0


def test_an_entry_whose_reproduction_passes_excuses_nothing(record):
    gate = record(["lists-combined"], "--clause", "only-ignore")
    assert gate(["lists-long"]).results["gate"]["new"] == ["only-with-ignore-long[only]"]


@pytest.mark.parametrize("gates_first", [False, True])
@pytest.mark.parametrize("fault", ["lists-combined", "only-ignore:seed"])
def test_after_a_fix_last_failed_removes_the_entry(record, fault, gates_first):
    gate = record([fault], "--clause", "only-ignore", *EXPLORING)
    assert not gates_first or gate([]).code == 1
    assert gate([], "--last-failed", "--update-baseline").code == 0
    assert (entries(), gate([]).code) == ([], 0)


@pytest.mark.seeds
def test_an_update_that_finds_the_same_bugs_changes_nothing(record):
    faults = ["colon-streamed", "unknown-key-null", "unknown-key-any-case", "only-ignore:seed"]
    gate = record(faults, "--guarantees", *EXPLORING)
    before = entries()
    for more in ([], ["-k", "colon-suffix or spelling"], ["--examples", 0]):
        assert gate(faults, "--update-baseline", *more).results["gate"]["added"] == {}
    assert (entries(), len(before)) == (before, 4)


def test_x_goes_past_a_known_bug_and_stops_at_a_new_one_of_its_clause(record):
    gate = record(["colon-streamed"], "--clause", "colon-model")
    assert gate(["colon-streamed"], "-x").code == 0
    outcome = gate(["colon-streamed", "colon-trailing"], "-x", "--concurrency", 1)
    assert (outcome.code, outcome.results["run"]["ended_early"]) == (1, True)


def test_a_known_bug_does_not_hide_another_where_each_failure_costs_a_job(record):
    gate = record(["max-kudos-dropped", "colon-streamed"], "--clause", "colon-model")
    assert gate(["max-kudos-dropped", "colon-streamed"]).code == 0
    assert gate(["max-kudos-dropped", "colon-streamed", "colon-first-entry"]).code == 1


@pytest.mark.seeds
def test_a_search_that_a_flaky_bug_ends_leaves_the_gate_undecided(start, run, keys):
    front = start("seventh-options-lost", empty=True)
    arguments = (front.url, *front.own, "-k", "explore-trusted-workers", *EXPLORING)
    assert (run(*arguments, *UPDATE).code, KNOWN.exists()) == (1, False)
    KNOWN.write_text("known_failures: [{case: explore-trusted-workers}]")
    assert run(*arguments, *BASELINE).code == 3
    KNOWN.write_text("known_failures: [{clause: trusted-workers}]")
    assert run(*arguments, *BASELINE).code == 0


def test_a_cases_own_key_stays_out_of_the_baseline(record):
    case = "key: s3cr3t-0f-th3-t34m, send: {seed: 1, horde: {dry_run: true}}, expect: refused"
    gate = record(["dry-run-public"], *one_case(case, "public-dry-run"))
    assert "s3cr3t" not in KNOWN.read_text()
    assert (gate(["dry-run-public"]).code, gate([]).code) == (0, 1)


@pytest.mark.seeds
def test_a_failure_that_no_case_owns_goes_stale_only_in_a_run_that_could_show_it(record, start, run):
    cases = suite("""
        clauses: [{id: no-seed, title: No seed, rule: No seed., never_served: [{request.seed: 1}]}]
        cases: [{id: a, clause: chat-served, send: {seed: 1}, expect: served}]
    """)
    selection = ("--suite", "builtin:adr", *cases, "--examples", 1, "--strength", 1, "--max-jobs", 60)
    record([], *selection, "--spend")
    front = start()
    assert run(front.url, *selection, *BASELINE).code == 0
    Path("cases.yaml").write_text(Path("cases.yaml").read_text().replace("{seed: 1}", "{seed: 2}"))
    assert run(front.url, *selection, "--spend", *BASELINE).code == 1


def test_an_update_that_checks_more_narrows_an_entry_and_keeps_its_reason(record, start, run):
    record(["lists-disjoint"], "-k", "only-with-ignore-streamed")
    assert run(start("lists-disjoint").url, "--clause", "only-ignore", *UPDATE).code == 0
    assert [entry["reason"] for entry in entries()] == ["Old."]
    assert run(start("lists-combined").url, "--clause", "only-ignore", *BASELINE).code == 1


@pytest.mark.seeds
def test_an_update_with_another_seed_forgets_nothing_that_passed(record):
    gate = record(["unknown-key-any-case"], "--clause", "unknown-key", *EXPLORING)
    before = set(entries()[0]["passed"].split())
    assert gate(["unknown-key-any-case"], "--update-baseline", "--seed", 1).code == 0
    assert before < set(entries()[0]["passed"].split())


def test_a_reproduction_that_cannot_be_judged_leaves_the_gate_undecided(record, start, run):
    record(["only-ignore:seed"], "--clause", "only-ignore", *EXPLORING)
    front = start("only-ignore:seed", gateway=on_word(b'"seed"', error(408, "Slow")))
    outcome = run(front.url, "--clause", "only-ignore", *BASELINE)
    assert (outcome.code, outcome.having("inconclusive")) == (3, ["only-ignore[reproduction]"])


def test_a_known_failure_hides_no_other_answer_that_breaks_a_teams_clause(record, start, run):
    ours = """
        clauses: [{id: ours, title: Ours, rule: Ours., never_served: [{request.seed: {exists: true}}]}]
        cases:
          - {id: known, clause: ours, send: {seed: 1, max_tokens: 17}, expect: refused}
    """
    gate = record([], *suite(ours), "--spend")
    assert (len(entries()), gate([]).code) == (1, 0)
    suite(ours + "      - {id: other, clause: chat-served, send: {seed: 2}, expect: served}")
    assert gate([]).results["gate"]["new"] == ["ours[any-answer]"]


def test_an_update_does_not_overwrite_an_edit_that_was_made_during_the_run(start, run):
    def edits(request):
        KNOWN.write_text("known_failures: []  # Edited.")

    assert run(start("dry-run-null", gateway=edits).url, "-k", "dry-run-value", *UPDATE).code == 1
    assert KNOWN.read_text().endswith("# Edited.")


@pytest.mark.parametrize("arguments", [("--baseline", "x" * 300), ("--out", "x" * 300, "--last-failed")])
def test_a_path_that_cannot_exist_is_bad_usage(start, run, arguments):
    assert run(start().url, *arguments).code == 2


def test_an_update_replaces_no_special_file(start, run):
    os.mkfifo(KNOWN)
    assert (run(start().url, *UPDATE).code, KNOWN.is_fifo()) == (2, True)


def test_an_update_keeps_a_title_and_a_comment_beside_a_block(start, run):
    KNOWN.write_text("known_failures:\n  - clause: colon-model\n    title: Ours\n    reason: >- # 7\n      Soon.\n")
    assert run(start().url, "--clause", "model-list", *UPDATE).code == 0
    assert (entries(), "# 7" in KNOWN.read_text()) == (
        [{"clause": "colon-model", "title": "Ours", "reason": "Soon."}],
        True,
    )


def test_a_bug_without_a_whole_condition_excuses_no_other_condition(record):
    even_if_null = overlooks("horde.dry_run", when=lambda body: "tools" in body)
    gate = record([even_if_null], "--clause", "public-dry-run", *EXPLORING)
    assert gate([even_if_null], "--seed", 1).code == 0
    assert gate([even_if_null, "public-dry-run:seed"]).code == 1


def test_a_bug_that_was_recorded_with_a_model_is_stale_only_with_that_model(record, start, run):
    selection = ("-k", "dry-run-value")
    gate = record(["dry-run-null"], *selection, "--model", "beta-12b")
    assert (run(start().url, *selection, *BASELINE).code, gate([]).code) == (0, 1)


@pytest.mark.seeds
def test_a_known_bug_that_ends_exploring_hides_none_that_a_written_case_shows(start, check, keys):
    options = {"own_workers": True, "clause": "slow-workers", "examples": 1, "baseline": KNOWN, "out": "reports"}
    assert check(start("slow-at-admission", empty=True), update_baseline=True, **options).exit_code == 0
    assert check(start("slow-at-admission", "slow-dropped-stream", empty=True), **options).exit_code == 1
    assert check(start(empty=True), **options, last_failed=True).exit_code == 1  # The entry is stale.


@pytest.mark.seeds
def test_a_front_that_loses_the_whole_object_can_be_gated_within_the_default_budget(record):
    gate = record(["horde-stripped"], *EXPLORING)
    assert gate(["horde-stripped"], "--seed", 5, "--rate", 1.4).code == 0


# `tox -e gate` takes every pair of faults. These are seeded samples.
FREE_FAULTS = [name for name, fault in FAULTS.items() if fault.clause in GUARANTEES]
ROUTING_FAULTS = [name for name, fault in FAULTS.items() if fault.clause in ("ignore-honoured", "validated-backends")]
SAMPLE = [*random.Random(1).sample(FREE_FAULTS, 10), *random.Random(1).sample(ROUTING_FAULTS, 2)]


@pytest.mark.parametrize("fault", partly_in_ci(SAMPLE, in_ci=["lists-equal", "colon-trailing", "ignore-first-id"]))
def test_with_one_fault_recorded_only_that_fault_is_green(start, check, keys, fault):
    def run(*faults, **options):
        own = fault in ROUTING_FAULTS
        return check(start(*faults, empty=own), own_workers=own, **{"examples": 10} | options)

    recorded = Recorded(run, fault, ".")
    assert (recorded.update.exit_code, recorded.codes_with_its_fault()) == (0, [0, 0, 0])
    assert recorded.is_stale_on_a_sound_front()
    pairs = [recorded.beside(other) for other in random.Random(fault).sample(others_of_its_clause(fault), 3)]
    assert [pair for pair in pairs if pair and pair not in ((1, 1), (1, None))] == []


@pytest.mark.parametrize("fault", ["requeued-without-lists", "resubmitted-without-options", "options-swapped"])
@pytest.mark.seeds
def test_a_recorded_bug_that_needs_a_circumstance_stays_green_at_any_rate(start, check, keys, fault):
    def run(*faults, **options):
        return check(start(*faults, empty=True), own_workers=True, **options)

    recorded = Recorded(run, fault, ".")
    assert (recorded.update.exit_code, recorded.codes_with_its_fault()) == (0, [0, 0, 0])


@pytest.mark.parametrize("seed", [1, 7, 20])
@pytest.mark.seeds
def test_a_row_that_a_bug_happens_to_spare_does_not_narrow_its_entry(start, check, seed):
    """The fault looks for `stream` in the body's bytes, and so misses it in some spellings."""
    [cause] = check(start("refusal-as-event"), clause="unknown-key", examples=10, seed=seed).causes
    assert (cause.bug.when, cause.bug.cases, cause.bug.passed) == ({"stream": "true"}, {}, "")


@pytest.mark.seeds
def test_a_bug_beside_any_option_can_be_recorded(start, check):
    def run(*faults, **options):
        return check(start(*faults), examples=10, **options)

    recorded = Recorded(run, "unknown-key-not-first", ".")
    assert (recorded.update.exit_code, recorded.gate("unknown-key-not-first").exit_code) == (0, 0)


def test_a_bug_of_another_clause_is_stale_in_the_run_that_recorded_it(start, check, keys):
    def run(*faults, **options):
        return check(start(*faults, empty=True), own_workers=True, **options)

    recorded = Recorded(run, "native-trusted-dropped", ".")
    [cause] = recorded.update.causes
    assert cause.bug.clause != FAULTS["native-trusted-dropped"].clause
    assert recorded.is_stale_on_a_sound_front()


def drawn_run(rng):
    """Return the faults and the options of a demo."""
    faults = [word for name in rng.sample(FREE_FAULTS, rng.choice([0, 0, 1, 2])) for word in ("--fault", name)]
    selection = rng.choice([["--guarantees"], ["--clause", rng.choice(GUARANTEES)], ["-k", "streamed"]])
    return [*faults, *selection, "--examples", 0, *rng.choice([[], ["--strict"], BASELINE, BASELINE])]


@pytest.mark.parametrize("seed", sweep(range(8), quick=[0, 1]))
@pytest.mark.seeds
def test_a_used_folder_gives_the_same_verdict_exit_code_and_badge_as_a_fresh_one(record, cli, seed):
    def ending(arguments, folder):
        code = cli("demo", *arguments, "--out", folder).code
        results = read_results(Path(folder, "results.json"))
        return code, results.verdict, results.gate, Path(folder, "badge.svg").read_text()

    rng = random.Random(seed)
    record(rng.sample(FREE_FAULTS[:8], 1), "--guarantees", "--out", "recording")
    for number in range(5):
        arguments = drawn_run(rng)
        assert ending(arguments, "used") == ending(arguments, f"fresh-{number}")
