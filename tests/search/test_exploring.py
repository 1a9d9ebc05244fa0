"""Explored cases find what no written case names, and every failure is traced to its cause."""

import json
import re
import shlex
import shutil
import sys
from itertools import combinations
from pathlib import Path

import pytest
import yaml

from horde_conformance.cases.loader import Catalogue
from horde_conformance.contract import vocabulary
from horde_conformance.reference.faults.beside import RULES
from horde_conformance.reference.faults.refusals import rejects
from horde_conformance.reference.faults.traits import FIELDS, Sent
from horde_conformance.reference.overrides import after, edited
from horde_conformance.reference.replies import Replies
from horde_conformance.reference.routing import Router
from horde_conformance.reference.validation import FrontValidator
from horde_conformance.search.as_case import as_item

from support.composed import draw
from support.fronts import error
from support.harness import COMMAND, ROOT, TRUSTED, UNTRUSTED, case_of, having, one_case, spawn, suite, sweep

FREE_RULES = {
    "unknown-key": lambda body: "no_such_option" in body.get("horde", {}),
    "only-ignore": lambda body: {"only", "ignore"} <= body.get("horde", {}).keys(),
    "colon-model": lambda body: ":free" in json.dumps(body.get("models") or body.get("model")),
    "public-dry-run": lambda body: "dry_run" in body.get("horde", {}),
}


def causes(results):
    return [(cause.clause, cause.when) for cause in results.causes]


def explore(check, front, **options):
    return check(front, **{"examples": 10} | options)


def with_workers(start, check, *faults, **options):
    return explore(check, start(*faults, empty=True), own_workers=True, **options)


def sent_together(bodies, size):
    """Return the sets of fields that some request had together, by the reference's own idea of a field."""
    requests = [Sent(body, b"", "", {}) for body in bodies]
    return {group for sent in requests for group in combinations([name for name in FIELDS if FIELDS[name](sent)], size)}


def possible_together(size, clause):
    never = [{"horde.only", "horde.ignore"}, {"horde.context_fit", "messages.long"}]
    names = [name for name in FIELDS if name not in RULES[clause].own_fields]
    return {group for group in combinations(names, size) if not any(pair <= set(group) for pair in never)}


def test_every_pair_of_fields_is_sent_with_each_guarantee_and_no_job_is_made(start, check):
    front = start(limits=True)
    results = explore(check, front, guarantees=True, rate=1.4, strict=True)
    assert (results.exit_code, front.jobs) == (0, [])
    assert front.deployment.limits.admitted["chat"] <= 15
    for clause, breaks_the_rule in FREE_RULES.items():
        bodies = [request.body for request in front.posts if breaks_the_rule(request.body)]
        assert possible_together(2, clause) <= sent_together(bodies, 2)


def test_strength_three_sends_every_triple(start, check):
    varied = [
        "stream",
        "tools",
        "tool_choice",
        "stream_options",
        "seed",
        "horde.only",
        "horde.ignore",
        "messages.system",
    ]
    factors = [*vocabulary.Vocabulary().factor_names, *Catalogue(["builtin:adr"]).default_suite.forms]
    others = json.dumps([name for name in factors if name not in varied])
    _, path = one_case(f"explore: {{without: {others}}}, send: {{horde: {{dry_run: true}}}}, expect: refused")
    front = start()
    assert explore(check, front, suite=path, strength=3).exit_code == 0
    triples = {triple for triple in possible_together(3, "public-dry-run") if set(triple) <= set(varied)}
    assert len(triples) == 50
    assert triples <= sent_together([request.body for request in front.posts], 3)


def test_every_pair_is_queued_while_each_filter_alone_excludes_a_worker(start, check, keys):
    """The backend's own record is the witness: the job was served, and the filter kept one worker from it."""
    front = start(empty=True)
    assert explore(check, front, own_workers=True, keyword="explore-ignore or explore-trusted").exit_code == 0
    router = front.deployment.queue.router
    for clause, option, default in (("trusted-workers", "trusted_workers", False), ("ignore-honoured", "ignore", None)):
        bodies = []
        for job in front.jobs:
            options = job.chat.options
            workers = [worker for worker in front.workers if worker.model in job.quote.models]
            excluded = [worker for worker in workers if not router.passes(worker, options)]
            if job.reply and any(router.passes(worker, options | {option: default}) for worker in excluded):
                bodies.append(json.loads(job.chat.raw))
        possible = {pair for pair in possible_together(2, clause) if option != "ignore" or "horde.only" not in pair}
        assert possible <= sent_together(bodies, 2)


def test_a_default_run_keeps_to_its_requests_and_says_what_it_covered(start, cli):
    front = start(limits=True, latency=0.05)
    outcome = cli("run", front.url)
    assert (outcome.code, front.jobs) == (0, [])
    assert not front.deployment.limits.refusals
    assert front.deployment.limits.admitted["chat"] <= 75
    allowed = sum(case["explored"]["allowed"] for case in outcome.cases.values() if case.get("explored"))
    for text in (Path("reports/summary.md").read_text(), Path("reports/report.html").read_text()):
        assert f"Exploring covered all {allowed:,} allowed pairs" in text


DRAWN = draw(len(RULES), seed=1)


@pytest.mark.parametrize("fault", sweep(DRAWN, quick=DRAWN[::6]), ids=lambda fault: fault.name)
def test_a_drawn_fault_gives_one_cause_with_just_its_fields(start, check, keys, fault):
    results = with_workers(start, check, fault.name, clause=fault.clause)
    assert causes(results) == [(fault.clause, fault.when)]
    assert set(results.causes[0].cases) == set(having(results, "fail"))


def test_two_bugs_in_one_clause_are_two_causes_and_the_search_goes_on(start, check):
    front = start("public-dry-run:reasoning_effort", "public-dry-run:messages.system+user")
    results = explore(check, front, guarantees=True)
    assert causes(results) == [
        ("public-dry-run", ["reasoning_effort"]),
        ("public-dry-run", ["messages.system", "user"]),
    ]
    assert results.causes[0].request.keys() == {"model", "messages", "max_tokens", "reasoning_effort", "horde"}
    explored = case_of(results, "explore-dry-run").explored
    assert 0.9 * explored.allowed < explored.covered < explored.allowed
    assert not front.jobs


BUGS = [
    (["unknown-key-ignored"], [("unknown-key", [])]),
    (["unknown-key-null", "unknown-key-any-case"], [("unknown-key", [])] * 2),
    (["unknown-key-not-first"], [("unknown-key", ["horde.*"])]),
    (["colon-not-reserved"], [("colon-model", [])]),
    (["refusal-as-event"], [("unknown-key", ["stream"])]),
    (["lists-with-options"], [("only-ignore", ["horde.context_fit", "horde.slow_workers"])]),
]


@pytest.mark.parametrize("bug", sweep(BUGS, quick=BUGS[1::4]))
def test_one_bug_is_one_cause_however_many_cases_it_fails(start, check, bug):
    faults, expected = bug
    results = explore(check, start(*faults), guarantees=True)
    assert causes(results) == expected
    assert {case for cause in results.causes for case in cause.cases} == set(having(results, "fail"))


def test_a_bug_beside_tools_gives_no_second_cause_for_tool_choice(start, check, keys):
    """A written case fails first. It needs its `tool_choice`, so shrinking cannot try `tools` alone."""
    results = with_workers(start, check, "conformance:tools", clause="conformance")
    assert causes(results) == [("conformance", ["tools"])]
    assert "waives-tool-choice[required]" in results.causes[0].cases


def test_a_broken_guarantee_costs_few_jobs(start, check):
    front = start("unknown-key-ignored", limits=True)
    assert explore(check, front, guarantees=True, rate=1.4).exit_code == 1
    assert len(front.jobs) <= 2


def test_the_console_leads_with_the_cause_and_its_command_and_its_case_show_it_again(start, cli, keys):
    front = start("trusted-workers:seed+stream", empty=True)
    outcome = cli("run", front.url, *front.own, "--rate", 0, "--clause", "trusted-workers")
    heading = outcome.text.strip().splitlines()[0]
    [cause] = outcome.results["causes"]
    assert heading == f"FAIL trusted-workers: {cause['heading']}"
    assert cli(*shlex.split(cause["command"])[1:], "--rate", 0).code == 1

    found = suite(f"cases:\n{cause['evidence']['as_yaml']}")
    assert cli("run", front.url, *front.own, "--rate", 0, *found).code == 1
    mended = start(empty=True)
    assert cli("run", mended.url, *mended.own, "--rate", 0, "--strict", *found).code == 0


TEN_OPTIONS = """validated_backends: true, slow_workers: false, max_context_length: 1024, context_fit: reject,
    conformance: best_effort, openai_guards: true, availability_mode: fail_fast, max_kudos: 1000,
    trusted_workers: true"""


@pytest.mark.parametrize(
    ("clause", "case", "own"),
    [
        ("public-dry-run", "dry_run: true}}, expect: refused", "dry_run"),
        ("trusted-workers", "include_reasoning: false}}, expect: {worker: {trusted: true}}", "trusted_workers"),
    ],
)
def test_a_written_case_is_shrunk_too(start, check, keys, clause, case, own):
    _, path = one_case(f"send: {{seed: 1, horde: {{{TEN_OPTIONS}, {case}", clause)
    results = with_workers(start, check, f"{clause}:horde.context_fit", suite=path)
    assert causes(results) == [(clause, ["horde.context_fit"])]
    assert results.causes[0].request["horde"] == {"context_fit": "reject", own: True}


def test_shrinking_keeps_what_the_cases_own_check_needs(start, check, keys):
    _, path = one_case(f"send: {{top_p: 0.5, user: me, horde: {{{TEN_OPTIONS}}}}}, expect: {{job: {{top_p: 0.5}}}}")
    results = with_workers(start, check, after(Router, "payload", lambda job, *_: edited(job, "top_p")), suite=path)
    [cause] = results.causes
    assert cause.request["top_p"] == 0.5
    assert "user" not in cause.request and "trusted_workers" not in cause.request["horde"]


def test_no_job_of_a_volunteer_is_spent_on_shrinking(start, check):
    faulty, faultless = start("reasoning-switch-dropped-stream"), start()
    results = check(faulty, spend=True, clause="include-reasoning")
    check(faultless, spend=True, clause="include-reasoning")
    assert (causes(results), results.causes[0].shrunk) == ([("include-reasoning", ["stream"])], False)
    assert len(faulty.jobs) <= len(faultless.jobs)


@pytest.mark.parametrize(("fault", "has_hint"), [("dry-run-public", True), ("dry-run-streamed", False)])
def test_the_clauses_hint_is_only_for_a_rule_that_is_always_broken(start, check, fault, has_hint):
    results = check(start(fault), keyword="dry-run-streamed")
    assert ["native route's options" in case.hint for case in results.cases] == [has_hint] * 3


def test_a_cache_is_named_as_one(start, check, keys):
    results = with_workers(start, check, "cache-ignores-options", keyword="same-prompt and not stream")
    [cause] = results.causes
    assert "No worker was handed the job" in cause.evidence.hint


def test_the_model_judges_a_job_whichever_case_sent_it(start, check, keys):
    _, path = one_case("send: {stream: true}, answers: [{relay: true}], expect: served")
    results = with_workers(start, check, "last-piece-lost", suite=path)
    assert (having(results, "pass"), having(results, "fail")) == (["a"], ["chat-served[any-answer]"])
    assert causes(results) == [("chat-served", ["stream"])]


def test_every_reply_is_unique_and_a_case_reads_it_without_its_signature(start, check, keys):
    front = start(empty=True)
    steps = "{repeat: 3, expect: {reply: {choices.0.message.content: Hello.}}}"
    assert check(front, own_workers=True, suite=one_case(f"steps: [{steps}]")[1]).exit_code == 0
    replies = [job.reply["message"]["content"] for job in front.jobs if job.reply]
    assert len(set(replies)) == len(replies) >= 3


def test_what_the_front_does_not_take_is_left_out_with_a_note_and_hides_no_bug(start, check, keys):
    def wants_a_key(request):
        return None if "authorization" in request.headers else error(401, "NoKey")

    refuses_seed = rejects("seed", when=lambda body: "seed" in body)
    refuses_a_pair = rejects("n", when=lambda body: body.get("n") and body.get("user"))
    front = start(refuses_seed, refuses_a_pair, "public-dry-run:stop", gateway=wants_a_key)
    results = explore(check, front, guarantees=True)
    assert (causes(results), having(results, "inconclusive")) == ([("public-dry-run", ["stop"])], [])
    [note] = results.run.notes
    assert all(lack in note for lack in ("`seed: 0`", "`sender`", "`n: 1` beside `user: someone`"))


@pytest.mark.parametrize("max_bytes", [10**6, 10**4])
@pytest.mark.seeds
def test_a_gateway_that_crashes_without_a_key_breaks_no_guarantee(start, check, max_bytes):
    def gateway(request):
        if len(request.raw) > max_bytes:
            return error(413, "x")
        return None if "authorization" in request.headers else error(500, "x")

    front = start(gateway=gateway)
    results = check(front, guarantees=True, api_key="a-good-key", examples=2)
    assert results.exit_code == 0
    assert "`sender`" in results.run.notes[0]


def test_a_declared_option_is_a_factor_and_a_team_can_explore_its_own_case(start, check):
    def knows_priority(admitted, key, value, body):
        return admitted or (key == "priority" and (value in ("low", "high") or "seed" in body))

    def forgets_dry_run(admitted, key, value, body):
        return admitted or (key == "dry_run" and body["horde"].get("priority") == "high")

    _, path = suite("""
        options: {priority: {enum: [low, high]}}
        cases: [{id: mine, clause: option-values, explore: true, send: {horde: {priority: urgent}}, expect: refused}]
    """)
    front = start(after(FrontValidator, "admits", knows_priority), after(FrontValidator, "admits", forgets_dry_run))
    results = explore(check, front, suite=["builtin:adr", path], keyword="mine or explore-dry-run")
    assert causes(results) == [("public-dry-run", ["horde.priority"]), ("option-values", ["seed"])]


def test_a_field_that_is_added_to_the_document_is_explored(listen, monkeypatch):
    def drops_the_field(body, raw):
        skips_the_check = body.get("verbosity") == "high"
        return edited(edited(body, "verbosity"), "horde.dry_run" if skips_the_check else "verbosity")

    for folder in ("src", "suites", "fixtures"):
        shutil.copytree(ROOT / folder, Path("copy", folder))
    document = Path("copy/fixtures/openapi.yaml")
    document.write_text(
        re.sub(r"( +)(seed:)", r"\1verbosity: {enum: [low, high]}\n\1\2", document.read_text(), count=1)
    )
    monkeypatch.setenv("PYTHONPATH", "copy/src")
    front = listen(after(FrontValidator, "parse", drops_the_field))
    outcome = spawn(*COMMAND, "run", front.url, "--rate=0", "-k", "explore-dry-run")
    assert [cause["when"] for cause in outcome.results["causes"]] == [["verbosity"]]


@pytest.mark.parametrize(
    ("case", "problem"),
    [
        ("explore: true, expect: any, wire: refused", "'any' cannot"),
        ("explore: true, shapes: [stream], expect: refused", "'shapes' cannot stand beside"),
        ("explore: {option: only}, send: {seed: 1}, expect: served", "'send' cannot stand beside"),
        ("explore: {option: only}, expect: refused", "expect: served"),
        ("explore: {without: [strem]}, expect: accepted", "did you mean 'stream'"),
    ],
)
def test_an_exploration_that_makes_no_sense_is_refused_as_it_loads(cli, case, problem):
    outcome = cli("list", *one_case(case))
    assert outcome.code == 2
    assert problem in outcome.text


def test_it_explores_under_pytest(listen):
    suite("cases: [{id: mine, clause: public-dry-run, explore: true, send: {horde: {dry_run: true}}, expect: refused}]")
    url = listen("public-dry-run:top_p").url
    options = "-p", "horde_conformance.plugin", "--front-url", url, "--rate=0", "--strength=1"
    outcome = spawn(sys.executable, "-m", "pytest", "cases.yaml", *options)
    assert outcome.code == 1
    assert "`horde.dry_run` is not refused on the public front when the request has a `top_p`" in outcome.text


@pytest.mark.seeds
@pytest.mark.parametrize(("seed", "condition"), list(enumerate(["flaky", "poor"])))
def test_no_condition_draws_a_failure_from_exploring(start, check, keys, seed, condition):
    results = with_workers(start, check, condition, seed=seed, keyword="explore-", strength=1)
    assert not having(results, "fail")


def crashes_beside_seed(*options):
    def gateway(request):
        if request.body.get("seed") is not None and any(map(request.body.get("horde", {}).get, options)):
            return error(500, "Crash")
        return None

    return gateway


def test_a_known_cause_fails_each_explored_case_that_runs_into_it(start, check):
    front = start(gateway=crashes_beside_seed("dry_run", "no_such_option"))
    results = explore(check, front, keyword="explore-dry-run or explore-unknown-key", max_jobs=200)
    assert sorted(having(results, "fail")) == ["explore-dry-run", "explore-unknown-key"]
    assert [cause.when for cause in results.causes] == [["seed"]]


def test_an_option_that_crashes_the_front_fails_its_own_case(start, check, keys):
    front = start(empty=True, gateway=crashes_beside_seed("trusted_workers"))
    results = explore(check, front, own_workers=True, keyword="explore-trusted")
    assert having(results, "fail") == ["explore-trusted-workers"]
    assert causes(results) == [("chat-served", ["horde.trusted_workers", "seed"])]


def test_a_rule_that_is_broken_in_passing_fails_no_case_of_another(start, check, keys):
    results = with_workers(start, check, "max-kudos-dropped", keyword="generated-dry-run")
    assert results.exit_code == 0
    assert "broke max-kudos" in results.run.notes[-1]


@pytest.mark.parametrize(("status", "times", "exit_code"), [(500, 10_000, 3), (403, 1, 0)])
def test_an_outage_or_a_stray_error_among_the_rows_is_no_finding(start, check, keys, status, times, exit_code):
    errors = []

    def gateway(request):
        if len(front.posts) > 15 and len(errors) < times and request.method == "POST":
            errors.append(request)
            return error(status, "Trouble")
        return None

    front = start(empty=True, gateway=gateway)
    results = explore(check, front, own_workers=True, keyword="explore-trusted or served-streamed")
    assert (results.exit_code, results.causes) == (exit_code, [])
    assert not any("left out" in note for note in results.run.notes)
    assert len(front.jobs) < 80


def test_a_key_in_an_altered_reply_is_masked_wherever_it_stands(start, check, keys):
    def adds_key(completion, job):
        return edited(completion, "choices.0.message.content", f"{'x' * 70}{job.key}")

    results = with_workers(start, check, after(Replies, "completion", adds_key), suite=one_case("expect: served")[1])
    assert "altered" in results.causes[0].summary
    assert TRUSTED[:8] not in results.model_dump_json()


@pytest.mark.parametrize(
    "case",
    [
        "variants: {list: {horde: {only: []}}, text: {horde: x}, none: {messages: []}}, expect: refused",
        "send: {messages: [{role: user, content: 7}]}, expect: refused",
        "workers: untrusted, variants: {free: {}, pinned: {horde: {only: [$pinned]}}}, expect: served",
        'send: {max_completion_tokens: 16, messages: [{role: user, content: "\\ud83d\\udc4b"}]}, expect: served',
    ],
)
def test_an_unusual_case_is_explored_without_a_false_failure(start, check, keys, case):
    results = with_workers(start, check, suite=one_case(f"explore: true, {case}")[1], strength=1)
    assert results.counts == {"pass": 1}
    assert results.cases[0].explored.covered == results.cases[0].explored.allowed


def test_a_found_case_reads_back_as_it_was_sent():
    values = {"text": "\U0001f44b \\ud83d\\udc4b \u00fc"}
    assert yaml.safe_load(as_item(values)) == [values]


def test_a_picky_front_costs_own_workers_few_more_jobs(start, check, keys):
    picky = [rejects(name, when=lambda body, name=name: name in body) for name in ("seed", "user", "top_p")]
    front = start(*picky, empty=True)
    results = explore(check, front, own_workers=True, keyword="explore-validated or explore-options-accepted")
    assert results.counts == {"pass": 2}
    assert set(re.findall(r"`(\w+):", results.run.notes[0])) == {"seed", "top_p", "user"}
    assert len(front.jobs) < 90


def test_a_horde_object_that_is_lost_beside_one_field_is_one_cause_within_the_default_budget(start, check):
    def loses_the_object(body, raw):
        return edited(body, "horde") if body.get("response_format") else body

    results = explore(check, start(after(FrontValidator, "parse", loses_the_object)), guarantees=True)
    assert (causes(results), having(results, "inconclusive")) == ([("unknown-key", ["response_format"])], [])
    assert '"response_format"' in results.causes[0].evidence.as_yaml.partition("controls:")[2]


def test_one_untrusted_account_is_enough_to_find_where_trust_is_lost(start, check):
    results = with_workers(start, check, "trusted-workers:stop", keyword="explore-trusted", api_key=UNTRUSTED)
    assert causes(results) == [("trusted-workers", ["stop"])]


def test_a_generated_case_goes_on_after_a_narrow_bug(start, check):
    takes_odd_name = after(FrontValidator, "admits", lambda admitted, key, *_: admitted or "\u202e" in key)
    results = explore(check, start("unknown-key-null", takes_odd_name), keyword="generated-unknown-keys")
    assert (len(results.causes), results.complete) == (2, True)


def test_five_bugs_of_one_rule_are_all_found(start, check):
    fields = ["seed", "stop", "stream", "top_p", "user"]
    results = explore(check, start(*(f"public-dry-run:{name}" for name in fields)), keyword="explore-dry-run")
    assert sorted(causes(results)) == [("public-dry-run", [name]) for name in fields]


@pytest.mark.parametrize("case", ["explore-dry-run", "generated-dry-run"])
@pytest.mark.seeds
def test_a_search_that_trouble_ends_after_a_failure_is_unfinished(start, check, case):
    def gateway(request):
        is_late = sum(b"dry_run" in each.raw for each in front.posts) > 20
        return error(408, "Slow") if is_late and "dry_run" in request.body.get("horde", ()) else None

    front = start("dry-run-false", gateway=gateway)
    results = explore(check, front, keyword=case, examples=40)
    assert (having(results, "fail"), bool(results.cases[0].unfinished)) == ([case], True)
