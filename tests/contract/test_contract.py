"""The model, as tables."""

import pytest

from horde_conformance.contract import exchange
from horde_conformance.contract.chat import Message
from horde_conformance.contract.context import is_truncation
from horde_conformance.contract.effects import shown_options
from horde_conformance.contract.refusals import refusals
from horde_conformance.contract.routing import exclusions
from horde_conformance.contract.vocabulary import Vocabulary

from support.pool import POOL, request, worker

JSON = {"response_format": {"type": "json_object"}}
LONG = [{"role": "user", "content": "word " * 6000}]
MIDDLING = [{"role": "user", "content": "word " * 200}]
TOOLS = [{"type": "function", "function": {"name": "a"}}]


@pytest.mark.parametrize(
    ("options", "fields", "rules"),
    [
        ({}, {}, []),
        ({"priority": None}, {}, ["unknown-key"]),
        ({"dry_run": False, "operation_key": None}, {}, ["dry_run", "operation_key"]),
        ({"only": ["a"], "ignore": ["b"]}, {}, ["both-lists"]),
        ({"only": ["a"], "ignore": None}, {}, []),
        ({}, {"models": ["m", "m:free"]}, ["colon"]),
        ({"slow_workers": "false", "max_kudos": 1}, {}, ["valid-values"]),
        ({}, {"max_tokens": 16.0}, ["valid-values"]),
        ({"openai_guards": True}, JSON, ["openai_guards"]),
        ({"openai_guards": True}, JSON | {"messages": [{"content": [{"type": "text", "text": "In JSON."}]}]}, []),
        ({}, JSON, []),
        ({"max_kudos": 1}, {}, ["max_kudos"]),
        ({"max_kudos": 2}, {}, []),
        ({"context_fit": "reject"}, {"messages": LONG}, ["context_fit"]),
        ({"context_fit": "grow"}, {"messages": LONG}, ["context_fit"]),
        ({"context_fit": "reject", "max_context_length": 128}, {"messages": MIDDLING}, ["max_context_length"]),
        ({"context_fit": "grow", "max_context_length": 128}, {"messages": MIDDLING}, []),
        ({"context_fit": "reject", "max_context_length": 300}, {"messages": MIDDLING}, []),  # It depends on the count.
    ],
)
def test_refusals(options, fields, rules):
    assert [refusal.rule for refusal in refusals(request(options, **fields), Vocabulary(), POOL)] == rules


def test_the_native_route_and_a_teams_own_options_change_what_is_refused():
    body = request({"dry_run": True, "priority": "high"}, model="m:free")
    assert refusals(body, Vocabulary({"priority": {"enum": ["high"]}}), POOL, is_native=True) == []
    assert refusals(request({"max_kudos": 1}), Vocabulary(missing=frozenset(["max_kudos"])), POOL) == []


@pytest.mark.parametrize(
    ("options", "fields", "facts", "rules"),
    [
        ({}, {}, {"trusted": False, "validated": False, "slow": True}, []),
        ({"only": ["other"], "trusted_workers": True}, {}, {"trusted": False}, ["only", "trusted_workers"]),
        ({"ignore": ["plain"]}, {}, {}, ["ignore"]),
        ({"validated_backends": True}, {}, {"validated": False}, ["validated_backends"]),
        ({"slow_workers": False}, {}, {"slow": True}, ["slow_workers"]),
        ({"slow_workers": False}, {}, {"slow": None}, []),
        ({}, {"model": "other"}, {}, ["model"]),
        ({}, {}, {"features": []}, ["conformance"]),
        ({"conformance": "best_effort"}, {"frequency_penalty": 0, "seed": None}, {"features": []}, []),
        ({"conformance": "best_effort"}, {"seed": 0}, {"features": []}, ["features"]),
        ({"conformance": "best_effort"}, {"tools": TOOLS, "tool_choice": "none"}, {"features": []}, []),
        (
            {},
            {"tools": TOOLS, "tool_choice": "required"},
            {"features": ["prompt_overflow_refused", "tools"]},
            ["conformance"],
        ),
    ],
)
def test_exclusions(options, fields, facts, rules):
    assert exclusions(request(options, **fields), [worker("plain", **facts)]) == [rules]


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({"trusted_workers": True, "include_reasoning": False}, {"trusted_workers", "include_reasoning"}),
        ({"trusted_workers": True, "ignore": ["untrusted"]}, set()),  # Each would hide the loss of the other.
        ({"trusted_workers": True, "ignore": ["slow"]}, {"trusted_workers", "ignore"}),
        ({"only": ["untrusted"], "trusted_workers": True, "include_reasoning": False}, set()),  # Nobody serves it.
        ({"max_context_length": 1024}, {"max_context_length"}),
        ({"max_context_length": 2048}, set()),
    ],
)
def test_an_option_is_shown_only_if_its_loss_would_be_seen(options, shown):
    assert shown_options(request(options), POOL) == shown


@pytest.mark.parametrize(
    ("kept", "is_right"),
    [("0345", True), ("035", False), ("034", False), ("345", False), ("02345", False), ("012345", False), ("", False)],
)
def test_truncation_drops_whole_turns_from_the_oldest(kept, is_right):
    roles = ["system", "user", "assistant", "user", "assistant", "user"]
    sent = [Message(role, str(index)) for index, role in enumerate(roles)]
    assert is_truncation(sent, [sent[int(index)] for index in kept]) == is_right


@pytest.mark.parametrize(("first_kept", "is_right"), [(1, True), (2, False), (3, True), (4, True), (5, False)])
def test_truncation_may_leave_an_assistant_first_after_a_round_of_tool_calls(first_kept, is_right):
    roles = ["user", "assistant", "tool", "assistant", "user", "assistant"]
    sent = [Message(role, str(index)) for index, role in enumerate(roles)]
    assert is_truncation(sent, sent[first_kept:]) == is_right


def test_what_the_client_gets():
    calls = [{"function": {"name": name, "arguments": "{}"}} for name in "ab"]
    submitted = {"content": None, "reasoning_content": "Hm.", "tool_calls": calls}
    assert exchange.reply_for_client(request({}), submitted) == ("", "Hm.", [("a", "{}"), ("b", "{}")])
    serial = request({"include_reasoning": False}, parallel_tool_calls=False)
    assert exchange.reply_for_client(serial, submitted) == ("", "", [("a", "{}")])
