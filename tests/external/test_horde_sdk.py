"""A second opinion on both ends of the worker protocol, from Haidra's own horde-sdk. Only its pure rules are used."""

import pytest

from horde_conformance.reference.overrides import after
from horde_conformance.reference.routing import Router
from horde_conformance.reference.worker_api import WorkerApi

pytestmark = pytest.mark.sdk


@pytest.fixture
def sdk():
    from horde_sdk.worker import chat_declaration

    return chat_declaration


@pytest.fixture
def policy():
    from horde_sdk.generation_parameters.text import chat_policy

    return chat_policy


@pytest.fixture
def traffic(start, check, keys):
    """All that passed in a run of both suites: requests, the jobs handed out, and each routing decision."""
    offers, decisions = [], []

    def offered(answer, worker):
        offers.extend([(answer, set(worker.features))] if answer["id"] else [])
        return answer

    def decided(eligible, worker, job):
        router, limits = Router(), (worker.context, worker.max_length, worker.tools_max_temperature)
        decisions.append(
            (job, set(worker.features), limits, router.declares(worker, job) and router.holds(worker, job))
        )
        return eligible

    front = start(after(WorkerApi, "offer", offered), after(Router, "eligible", decided), empty=True)
    assert check(front, own_workers=True, suite=["builtin:adr", "builtin:front"]).exit_code == 0
    return front, offers, decisions


def sent(front, route):
    return [request.body for request in front.native_seen if request.path.endswith(route)]


def declaration(sdk, policy, features, model="m", limits=None, transports=()):
    return sdk.ChatWorkerDeclaration(
        prompt_jobs=False,
        model_id=model,
        features=frozenset(map(policy.parse_chat_declaration, features)),
        limits=policy.ChatWorkerLimits(**limits or {"max_context_length": 4096, "max_length": 512}),
        image_transports=frozenset(map(sdk.ChatImageTransport, transports)),
    )


def unordered(fields):
    return {key: sorted(value) if isinstance(value, list) else value for key, value in fields.items() if value != []}


def test_our_pops_are_what_it_would_send(traffic, sdk, policy):
    pops = [pop for pop in sent(traffic[0], "/pop") if pop.get("chat_jobs")]
    assert len({str(pop) for pop in pops}) > 15
    for pop in pops:
        declared = pop["chat_features"], pop["model_id"], pop["chat_limits"], pop.get("image_transports", ())
        theirs = unordered(declaration(sdk, policy, *declared).to_pop_fields())
        assert theirs == {key: unordered(pop).get(key) for key in theirs}


def test_our_submits_are_what_it_would_send(traffic, sdk):
    submits = sent(traffic[0], "/submit")
    assert {submit.get("state") for submit in submits} == {None, "faulted"}
    for submit in submits:
        job = submit["id"], submit["model_id"]
        if "state" in submit:
            assert submit == sdk.build_chat_fault_submit(*job, sdk.ChatFaultReason(submit["fault_reason"]))
            continue
        usage = sdk.ChatUsage(**{key: value for key, value in submit.items() if key.endswith("_tokens")})
        finish, native = sdk.ChatFinishReason(submit["finish_reason"]), submit.get("native_finish_reason")
        assert submit == sdk.build_chat_reply_submit(
            *job, submit["message"], finish, usage, native_finish_reason=native
        )


def test_it_reads_the_references_jobs_and_finds_each_with_a_worker_that_declares_enough(traffic, sdk, policy):
    assert len(traffic[1]) > 150
    for job, features in traffic[1]:
        declared = declaration(sdk, policy, features, transports=["base64"] * ("vision" in features))
        assert not sdk.ChatJobPayload.from_pop(job).undeclared_features(declared)


def test_it_routes_as_the_reference_does(traffic, policy):
    assert {decision[-1] for decision in traffic[2]} == {True, False}
    for job, features, (context, longest, warmest), capable in traffic[2]:
        fit = job.quote.fit
        body = job.chat.body | {
            "max_tokens": fit.max_length,
            "horde": job.chat.options | {"max_context_length": fit.context},
        }
        limits = policy.ChatWorkerLimits(max_context_length=context, max_length=longest, tools_max_temperature=warmest)
        assert (policy.chat_service_gap(policy.chat_request_requirements(body), features, limits) is None) == capable
