"""Against a real server that nobody here wrote. llama.cpp takes any `horde` object and any model id."""

import time

import httpx
import pytest

from support.harness import GUARANTEES, daemon, free_port

pytestmark = pytest.mark.llama


def write_model(path):
    """A one-layer model with random weights, which can say only lower-case letters."""
    import gguf
    import numpy

    width, random = 32, numpy.random.default_rng(0)
    letters = [chr(code) for code in range(ord("a"), ord("z") + 1)]
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *letters]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(2048)
    writer.add_embedding_length(width)
    writer.add_block_count(1)
    writer.add_feed_forward_length(width)
    writer.add_head_count(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_scores([0.0] * len(tokens))
    writer.add_token_types([2, 3, 3] + [6] * 256 + [1] * len(letters))

    def weights(*shape):
        return random.normal(0, 0.02, shape).astype(numpy.float32)

    output = weights(len(tokens), width)
    output[-len(letters) :] += 1
    writer.add_tensor("token_embd.weight", weights(len(tokens), width) + 1)
    writer.add_tensor("output.weight", output)
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", numpy.ones(width, numpy.float32))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        writer.add_tensor(f"blk.0.{name}.weight", weights(width, width))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture
def url():
    write_model("tiny.gguf")
    port = free_port()
    options = [
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--chat-template",
        "chatml",
        "--offline",
        "--n-predict",
        "64",
    ]
    with daemon(["llama-server", "-m", "tiny.gguf", *options], port):
        for _ in range(300):
            if httpx.get(f"http://127.0.0.1:{port}/health").is_success:
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"


def test_the_front_suite_runs_to_its_end(url, run):
    outcome = run(url, "--suite", "builtin:front", "--spend", "--max-jobs", 400, "--examples", 5)
    assert (outcome.code, outcome.results["run"]["ended_early"]) == (1, False)
    assert {"temperature-outside[temperature:2.001]", "healthz", "x-horde-fields"} <= set(outcome.having("fail"))
    assert {"usage-adds-up", "temperature-within[temperature:2]", "usage-unasked"} <= set(outcome.having("pass"))


def test_all_four_guarantees_fail_because_the_request_is_served(url, run):
    outcome = run(url, "--examples", 10)
    assert outcome.code == 1
    for clause in GUARANTEES:
        written = [case for case in outcome.cases.values() if case["seed"] is None]
        first = next(case for case in written if case["clause"] == clause)
        assert (first["status"], first["got"]) == ("fail", "200, a completion")
    assert outcome.results["run"]["jobs_created"] <= 30
