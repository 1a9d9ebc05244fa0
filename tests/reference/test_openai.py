"""The reference front, driven by the official OpenAI SDK."""

import json

import openai
import pytest

from horde_conformance.reference.workers import ALPHA

WORD_SCHEMA = {
    "type": "object",
    "properties": {"word": {"type": "string"}},
    "required": ["word"],
    "additionalProperties": False,
}


@pytest.fixture
def front(listen):
    return listen()


@pytest.fixture
def client(front):
    with openai.OpenAI(base_url=f"{front.url}/v1", api_key="test-key", max_retries=0) as client:
        yield client


def greet(client, horde, model=ALPHA, **parameters):
    """Send one short message with this `horde` object, and return the completion or the stream."""
    messages = [{"role": "user", "content": "Hi"}]
    return client.chat.completions.create(model=model, messages=messages, extra_body={"horde": horde}, **parameters)


def test_extra_body_takes_effect(front, client):
    for worker in front.deployment.registry.online(ALPHA):
        completion = greet(client, horde={"only": [worker.id]})
        assert completion.x_horde["worker_id"] == worker.id

    with_reasoning = greet(client, horde={})
    assert with_reasoning.choices[0].message.reasoning_content
    without_reasoning = greet(client, horde={"include_reasoning": False})
    assert not hasattr(without_reasoning.choices[0].message, "reasoning_content")


def test_a_stream(client):
    stream = greet(client, horde={}, stream=True)
    pieces = [chunk.choices[0].delta.content or "" for chunk in stream]
    assert "".join(pieces) == "Hello."


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("horde", "model", "error_class", "code", "param"),
    [
        ({"priority": 1}, ALPHA, openai.BadRequestError, "UnsupportedChatParameter", "horde.priority"),
        ({"only": ["a"], "ignore": ["b"]}, ALPHA, openai.BadRequestError, "ChatRequestConflict", "horde.ignore"),
        ({}, f"{ALPHA}:free", openai.NotFoundError, "model_not_found", "model"),
        ({"dry_run": True}, ALPHA, openai.BadRequestError, "UnsupportedChatParameter", "horde.dry_run"),
    ],
)
def test_each_refusal_arrives_as_the_sdks_error(client, horde, model, error_class, code, param, stream):
    with pytest.raises(error_class) as caught:
        greet(client, horde, model, stream=stream)
    assert caught.value.code == code
    assert caught.value.param == param


def test_a_streamed_tool_call_and_the_turn_after_it(client):
    tools = [{"type": "function", "function": {"name": "greet", "parameters": WORD_SCHEMA, "strict": True}}]
    messages = [{"role": "user", "content": "Call greet."}]
    with client.chat.completions.stream(model=ALPHA, messages=messages, tools=tools) as stream:
        choice = stream.get_final_completion().choices[0]
    [call] = choice.message.tool_calls
    assert choice.finish_reason == "tool_calls"
    assert call.function.name == "greet"
    assert call.function.parsed_arguments == {"word": "Hello."}

    messages.append(choice.message.model_dump())
    messages.append({"role": "tool", "tool_call_id": call.id, "content": "Done."})
    completion = client.chat.completions.create(model=ALPHA, messages=messages, tools=tools)
    assert completion.choices[0].message.content == "Hello."


def test_a_model_with_a_slash_in_its_id_can_be_retrieved(client):
    assert client.models.retrieve(ALPHA).id == ALPHA


def test_a_json_schema(client):
    json_schema = {"name": "greeting", "strict": True, "schema": WORD_SCHEMA}
    completion = greet(client, horde={}, response_format={"type": "json_schema", "json_schema": json_schema})
    assert json.loads(completion.choices[0].message.content) == {"word": "Hello."}
