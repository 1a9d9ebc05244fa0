"""The key and header values appear in no output."""

import base64
import html
import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.responses import JSONResponse, RedirectResponse, Response

import horde_conformance
from horde_conformance.redaction import MASK, Redactor

from support.fronts import error, on_word
from support.harness import UNTRUSTED, everything_written, one_case, suite

KEY, TOKEN = 'Zq7/sk+"9x&Kp3vW', "Tk5mN8bR2cV6yH1d"


@pytest.mark.parametrize(
    "echo",
    [
        lambda text: JSONResponse({"error": {"message": text, "code": text, "param": text}}, 200),
        lambda text: JSONResponse({"error": {"message": text}}, 401),
        lambda text: JSONResponse({"error": {"message": "x" * 370 + text, "type": text}}, 400),
        lambda text: Response(html.escape(text), 500, {"x-request-id": text, "server": text}),
        lambda text: RedirectResponse(f"/login?next={quote(text, safe='')}"),
    ],
)
def test_an_echoed_secret_is_in_no_output(start, run, monkeypatch, echo):
    monkeypatch.setenv("HORDE_API_KEY", f" {KEY}\n")

    def gateway(request):
        return (
            echo(f"{request.headers['authorization']} {request.headers['x-access'][6:]}")
            if b"nope" in request.raw
            else None
        )

    front = start(gateway=gateway)
    outcome = run(front.url, *suite(), "--header", f"X-Access: Token {TOKEN}", "--strict")
    assert outcome.code != 0
    assert {request.headers["authorization"] for request in front.seen} == {f"Bearer {KEY}"}
    written = outcome.text + everything_written()
    assert MASK in written
    assert "$HORDE_API_KEY" in written
    assert not [piece for piece in ("Zq7", "Kp3vW", TOKEN[:6]) if piece in written]


def test_the_native_route_gets_the_key_and_no_report_does(start, run, monkeypatch):
    monkeypatch.setenv("HORDE_API_KEY", TOKEN)
    front = start("native-unknown-key")
    outcome = run(front.url, "--native-url", front.native_url, "--clause", "native-vocabulary")
    assert {request.headers["apikey"] for request in front.native_seen} == {TOKEN}
    assert '"apikey: $HORDE_API_KEY"' in outcome.text
    assert TOKEN not in outcome.text + everything_written()


@pytest.mark.parametrize(
    "arguments",
    [
        [f"http://user:{TOKEN}@127.0.0.1:9"],
        [f"user:{TOKEN}@127.0.0.1:9"],
        [f"http://127.0.0.1:9?key={TOKEN}"],
        ["http://127.0.0.1:9", "--header", TOKEN],
        ["http://127.0.0.1:9", "--header", "X-Access:", TOKEN],
        ["http://127.0.0.1:9", f"--api-key={TOKEN}"],
        ["http://127.0.0.1:9", "--key", TOKEN],
    ],
)
def test_a_usage_error_repeats_no_secret(cli, arguments):
    outcome = cli("run", *arguments)
    assert outcome.code == 2
    assert TOKEN not in outcome.text


@pytest.mark.parametrize(
    "arguments",
    [
        ["http://front.example"],
        ["HTTP://192.0.2.1:8000"],
        ["https://front.example", "--native-url", "http://api.example/api"],
    ],
)
@pytest.mark.parametrize("secret", ["HORDE_API_KEY", "HORDE_CONFORMANCE_HEADER"])
def test_a_secret_does_not_go_over_plain_http(network, cli, monkeypatch, arguments, secret):
    monkeypatch.setenv(secret, f"X-Access:{TOKEN}")
    outcome = cli("run", *arguments)
    assert (outcome.code, "--allow-http" in outcome.text, network.now) == (2, True, 0)


@pytest.mark.parametrize(
    ("host", "options"),
    [
        ("localhost", {"api_key": TOKEN}),
        ("[::1]", {"api_key": TOKEN}),
        ("front.example", {"api_key": TOKEN, "allow_http": True}),
        ("front.example", {"api_key": "0000000000"}),
        ("front.example", {}),
    ],
)
def test_plain_http_is_fine_on_loopback_without_a_secret_or_when_allowed(start, host, options):
    url = start().url.replace("127.0.0.1", host)  # The network in memory goes by the port alone.
    assert horde_conformance.run(url, suite=suite()[1], **options).exit_code == 0


def test_the_api_refuses_plain_http_too(network):
    with pytest.raises(horde_conformance.UsageError, match="--allow-http"):
        horde_conformance.run("http://front.example", api_key=TOKEN)


@settings(derandomize=True, database=None, max_examples=12, deadline=None)
@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=12, max_size=30))
def test_every_spelling_of_a_secret_is_masked(secret):
    spellings = [
        secret,
        json.dumps(secret)[1:-1],
        json.dumps(json.dumps(secret)[1:-1])[1:-1],
        secret.replace("\\", "\\\\").replace("/", "\\/"),
        "".join(f"\\u{ord(character):04x}" for character in secret),
        quote(secret, safe=""),
        html.escape(secret),
        base64.b64encode(secret.encode()).decode().rstrip("="),
    ]
    redact = Redactor([secret])
    assert {redact(f"é {spelling} é") for spelling in spellings} == {f"é {MASK} é"}


@pytest.mark.parametrize("before", ["", "a", "ab", "Bearer "])
def test_a_secret_inside_longer_base64_is_masked(before):
    encoded = base64.b64encode(f"{before}{TOKEN} and more".encode()).decode()
    assert len(Redactor([TOKEN])(encoded).replace(MASK, "")) <= len(encoded) - 20


@pytest.mark.parametrize("place", range(390, 402, 3))
def test_a_secret_at_the_cut_is_masked_whole(place):
    assert TOKEN[:3] not in Redactor([TOKEN]).clipped("x" * place + TOKEN + "x" * 900_000, 400)


def test_the_key_in_a_case_file_or_a_command_is_masked(start, run, cli, monkeypatch):
    monkeypatch.setenv("HORDE_API_KEY", TOKEN)
    case = one_case(f"title: {TOKEN}, variants: {{{TOKEN}: {{user: {TOKEN}}}}}, expect: refused")
    outputs = [
        run(start().url, *case, "-v"),
        cli(TOKEN),
        cli("list", *case),
        run("http://127.0.0.1:9", "--clause", TOKEN),
    ]
    assert all(MASK in outcome.text for outcome in outputs)
    assert TOKEN not in "".join(outcome.text for outcome in outputs) + everything_written()


def test_the_second_key_is_in_no_output(start, run, keys):
    front = start(
        empty=True,
        native_gateway=lambda request: (
            error(401, "InvalidAPIKey", UNTRUSTED) if UNTRUSTED in str(request.headers) else None
        ),
    )
    outcome = run(front.url, *front.own)
    assert "$HORDE_SECOND_API_KEY" in outcome.text
    assert UNTRUSTED not in outcome.text + everything_written()


def test_no_log_holds_a_secret_that_a_header_echoes(listen, run, caplog, monkeypatch):
    monkeypatch.setenv("HORDE_API_KEY", TOKEN)
    caplog.set_level("DEBUG")
    assert (
        run(listen(gateway=on_word(b"nope", error(400, "BadRequest", headers={"x-echo": TOKEN}))).url, *suite()).code
        == 0
    )
    assert TOKEN not in caplog.text
