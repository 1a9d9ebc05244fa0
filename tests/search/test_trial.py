"""How each kind of trial may be sent, as a table."""

from types import SimpleNamespace

import pytest

from horde_conformance.cases.loader import Catalogue
from horde_conformance.contract.calls import NO_PLAN
from horde_conformance.front.budget import Priority
from horde_conformance.front.limits import Purpose
from horde_conformance.front.request import Depth, Guarding
from horde_conformance.search.bind import Binding
from horde_conformance.search.target import Target
from horde_conformance.search.trial import EXAMPLE, ROW, ROW_WITH_OWN_CONTROLS, SMALLER, WRITTEN, TrialMaker
from horde_conformance.workers.pool import Models

from support.harness import one_case

NEVER, AFTER_A_JOB, ALWAYS = Guarding
BAD_KEY = "send: {seed: 1, horde: {nope: 1}}, expect: refused"
COLON = "send: {model: 'a:b'}, expect: {status: 404}"


def trials(keys, terms, own_workers=False):
    catalogue = Catalogue([one_case(keys)[1]])
    pool = SimpleNamespace(own_facts=[{}] * own_workers, poll_plan=lambda *_: NO_PLAN)
    target = Target(catalogue, pool, Models("m", [], {}))
    case = catalogue.cases["a"]
    binding = Binding(case, target, {}, secrets=None)
    maker = TrialMaker(case, binding, target, terms, attempt=0)
    return [maker.trial(binding.fill(step)) for step in case.steps]


@pytest.mark.parametrize(
    ("keys", "terms", "purpose", "guarding", "depth", "priority"),
    [
        (BAD_KEY, WRITTEN, Purpose.FRONT, AFTER_A_JOB, Depth.FIELDS, Priority.REFUSAL),
        (BAD_KEY, EXAMPLE, Purpose.FRONT, ALWAYS, Depth.FIELDS, Priority.REFUSAL),
        (BAD_KEY, ROW, Purpose.FRONT, ALWAYS, Depth.FRONT, Priority.REFUSAL),
        (BAD_KEY, SMALLER, Purpose.FRONT, ALWAYS, Depth.FRONT, Priority.SHRINKING),
        (COLON, ROW, Purpose.FRONT, AFTER_A_JOB, Depth.FRONT, Priority.REFUSAL),
        ("expect: {code: PromptExceedsContext}", WRITTEN, Purpose.BACKEND, AFTER_A_JOB, Depth.ALL, Priority.REFUSAL),
        ("expect: {status: 400, observed: {jobs: 0}}", WRITTEN, Purpose.FRONT, NEVER, Depth.FRONT, Priority.REFUSAL),
        ("stop: cap, expect: refused", WRITTEN, Purpose.BACKEND, ALWAYS, Depth.ALL, Priority.OPTIONAL),
        ("send: {stream: true}, expect: accepted", WRITTEN, Purpose.JOB, ALWAYS, Depth.FRONT, Priority.OPTIONAL),
        ("send: {seed: 1}, expect: accepted", WRITTEN, Purpose.JOB, ALWAYS, Depth.FIELDS, Priority.OPTIONAL),
        ("send: {seed: 1}, expect: accepted", ROW, Purpose.JOB, ALWAYS, Depth.FRONT, Priority.NEVER),
        ("send: {seed: 1}, expect: accepted", SMALLER, Purpose.JOB, ALWAYS, Depth.FIELDS, Priority.NEVER),
        ("send: {n: 2}, expect: any, wire: refused", WRITTEN, Purpose.FRONT, ALWAYS, Depth.FIELDS, Priority.OPTIONAL),
        ("raw: '{', expect: any, wire: refused", WRITTEN, Purpose.FRONT, ALWAYS, Depth.FIELDS, Priority.REFUSAL),
        ("raw: '{}', expect: any, wire: accepted", WRITTEN, Purpose.JOB, ALWAYS, Depth.FIELDS, Priority.OPTIONAL),
        ("expect: served", WRITTEN, Purpose.JOB, NEVER, Depth.ALL, Priority.NEEDED),
        ("expect: served", SMALLER, Purpose.JOB, NEVER, Depth.ALL, Priority.SHRINKING),
        ("method: GET, path: /a, expect: {status: 200}", WRITTEN, Purpose.BACKEND, NEVER, Depth.ALL, Priority.NEEDED),
    ],
)
def test_how_a_trial_may_be_sent(keys, terms, purpose, guarding, depth, priority):
    [trial] = trials(keys, terms)
    request = trial.request
    assert (request.purpose, request.guarding, request.depth, request.priority) == (purpose, guarding, depth, priority)


def test_with_own_workers_no_option_is_added_to_a_row_about_the_model():
    assert trials(COLON, ROW, own_workers=True)[0].request.guarding is NEVER


@pytest.mark.parametrize(("terms", "spelling"), [(ROW, None), (ROW_WITH_OWN_CONTROLS, "compact")])
def test_a_control_is_sent_plainly_unless_it_is_a_rows_own(terms, spelling):
    [trial] = trials(f"{BAD_KEY}, spelling: compact", terms)
    assert [(control.guarding, control.call.spelling) for control in trial.controls] == [(ALWAYS, spelling)]


def test_a_repeated_step_is_a_job_of_its_own_and_a_row_shares_none():
    first, second = trials("steps: [{repeat: 2, expect: served}]", WRITTEN)
    assert first.request.share == first.job_share != second.request.share
    assert trials("expect: served", ROW)[0].request.share is None
