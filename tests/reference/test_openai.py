"""The reference front, driven by the official OpenAI SDK."""

import json

import openai
import pytest

from horde_conformance.reference.workers import ALPHA


@pytest.fixture
def front(listen):
    return listen()


@pytest.fixture
def ask(front):
    with openai.OpenAI(base_url=f"{front.url}/v1", api_key="test-key", max_retries=0) as client:
        yield lambda horde, model=ALPHA, **options: client.chat.completions.create(
            model=model, extra_body={"horde": horde}, **{"messages": [{"role": "user", "content": "Hi"}]} | options
        )


def test_extra_body_takes_effect(front, ask):
    for worker in front.deployment.registry.online(ALPHA):
        assert ask({"only": [worker.id]}).x_horde["worker_id"] == worker.id
    assert ask({}).choices[0].message.reasoning_content
    assert not hasattr(ask({"include_reasoning": False}).choices[0].message, "reasoning_content")


def test_a_stream(ask):
    assert "".join(chunk.choices[0].delta.content or "" for chunk in ask({}, stream=True)) == "Hello."


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("horde", "model", "kind", "code", "param"),
    [
        ({"priority": 1}, ALPHA, openai.BadRequestError, "UnsupportedChatParameter", "horde.priority"),
        ({"only": ["a"], "ignore": ["b"]}, ALPHA, openai.BadRequestError, "ChatRequestConflict", "horde.ignore"),
        ({}, f"{ALPHA}:free", openai.NotFoundError, "model_not_found", "model"),
        ({"dry_run": True}, ALPHA, openai.BadRequestError, "UnsupportedChatParameter", "horde.dry_run"),
    ],
)
def test_each_refusal_arrives_as_the_sdks_error(ask, horde, model, kind, code, param, stream):
    with pytest.raises(kind) as caught:
        ask(horde, model, stream=stream)
    assert (caught.value.code, caught.value.param) == (code, param)


WORD = {
    "type": "object",
    "properties": {"word": {"type": "string"}},
    "required": ["word"],
    "additionalProperties": False,
}


def test_a_streamed_tool_call_and_the_turn_after_it(front):
    tools = [{"type": "function", "function": {"name": "greet", "parameters": WORD, "strict": True}}]
    messages = [{"role": "user", "content": "Call greet."}]
    with openai.OpenAI(base_url=f"{front.url}/v1", api_key="test-key", max_retries=0) as client:
        with client.chat.completions.stream(model=ALPHA, messages=messages, tools=tools) as stream:
            asked = stream.get_final_completion().choices[0]
        [call] = asked.message.tool_calls
        assert (asked.finish_reason, call.function.name, call.function.parsed_arguments) == (
            "tool_calls",
            "greet",
            {"word": "Hello."},
        )
        messages += [asked.message.model_dump(), {"role": "tool", "tool_call_id": call.id, "content": "Done."}]
        assert (
            client.chat.completions.create(model=ALPHA, messages=messages, tools=tools).choices[0].message.content
            == "Hello."
        )
        assert client.models.retrieve(ALPHA).id == ALPHA


def test_a_json_schema(ask):
    wanted = {"type": "json_schema", "json_schema": {"name": "greeting", "strict": True, "schema": WORD}}
    assert json.loads(ask({}, response_format=wanted).choices[0].message.content) == {"word": "Hello."}
