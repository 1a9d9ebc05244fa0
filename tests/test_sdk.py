"""The reference front, driven by the official OpenAI SDK."""

import openai
import pytest

from horde_conformance.reference.pool import ALPHA


@pytest.fixture
def front(start):
    return start()


@pytest.fixture
def ask(front):
    with openai.OpenAI(base_url=f"{front.url}/v1", api_key="test-key", max_retries=0) as client:
        yield lambda horde, model=ALPHA, **options: client.chat.completions.create(
            model=model, messages=[{"role": "user", "content": "Hi"}], extra_body={"horde": horde}, **options
        )


def test_extra_body_takes_effect(front, ask):
    for worker in front.backend.serving(ALPHA):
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
