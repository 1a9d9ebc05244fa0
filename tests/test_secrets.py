"""The key and header values appear in no output."""

import base64
import html
import json
import re
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.responses import JSONResponse, RedirectResponse, Response

import horde_conformance
from horde_conformance.support.redaction import MASK, Redactor

from support.fronts import error, on_word
from support.harness import UNTRUSTED, everything_written, one_case, program, spawn, suite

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
        if b"nope" not in request.raw:
            return None
        token = request.headers["x-access"].removeprefix("Token ")
        return echo(f"{request.headers['authorization']} {token}")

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
    assert outcome.code == 2
    assert "--allow-http" in outcome.text
    assert network.now == 0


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
    redact = Redactor([secret]).server_text
    assert {redact(f"é {spelling} é") for spelling in spellings} == {f"é {MASK} é"}


@pytest.mark.parametrize("before", ["", "a", "ab", "Bearer "])
def test_a_secret_inside_longer_base64_is_masked(before):
    encoded = base64.b64encode(f"{before}{TOKEN} and more".encode()).decode()
    assert len(Redactor([TOKEN]).server_text(encoded).replace(MASK, "")) <= len(encoded) - 20


@pytest.mark.parametrize("place", range(390, 402, 3))
def test_a_secret_at_the_cut_is_masked_whole(place):
    assert TOKEN[:3] not in Redactor([TOKEN]).server_text("x" * place + TOKEN + "x" * 900_000, 400)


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
    def refuse_second_key(request):
        return error(401, "InvalidAPIKey", UNTRUSTED) if UNTRUSTED in str(request.headers) else None

    front = start(empty=True, native_gateway=refuse_second_key)
    outcome = run(front.url, *front.own)
    assert "$HORDE_SECOND_API_KEY" in outcome.text
    assert UNTRUSTED not in outcome.text + everything_written()


def test_no_log_holds_a_secret_that_a_header_echoes(listen, run, caplog, monkeypatch):
    monkeypatch.setenv("HORDE_API_KEY", TOKEN)
    caplog.set_level("DEBUG")
    front = listen(gateway=on_word(b"nope", error(400, "BadRequest", headers={"x-echo": TOKEN})))
    assert run(front.url, *suite()).code == 0
    assert TOKEN not in caplog.text


def echo_credentials(request):
    """Fail a request that has the word nope, and repeat its credentials."""
    if b"nope" in request.raw:
        credentials = [request.headers.get(name, "") for name in ("authorization", "cookie", "x-pin")]
        return error(200, "x", " ".join(credentials))
    return None


@pytest.mark.parametrize(
    ("keys", "header", "sent", "variable"),
    [
        ("key: open-sesame", "authorization", "Bearer open-sesame", "HORDE_CASE_KEY"),
        ("key: {$env: MINE}", "authorization", "Bearer open-sesame", "MINE"),
        ("headers: {Cookie: s=open-sesame}", "cookie", "s=open-sesame", "HORDE_HEADER_COOKIE"),
        ("headers: {X-Pin: open-sesame$$}", "x-pin", "open-sesame$", "HORDE_HEADER_X_PIN"),
        ("headers: {X-Pin: {$env: MINE}}", "x-pin", "open-sesame", "MINE"),
    ],
)
def test_a_cases_secret_is_sent_masked_and_replayed(listen, run, monkeypatch, keys, header, sent, variable):
    program("curl")
    monkeypatch.setenv("MINE", "open-sesame\n")
    front = listen(gateway=echo_credentials)
    outcome = run(front.url, *one_case(f"{keys}, send: {{user: nope}}, expect: refused"), "-v")
    assert outcome.code == 1
    assert "sesame" not in outcome.text + everything_written()
    assert f"Set {variable} to " in outcome.text

    monkeypatch.setenv(variable, sent.removeprefix("Bearer "))
    assert spawn("sh", "-c", re.search(r"^  replay +(.*)", outcome.text, re.MULTILINE)[1]).code == 0
    assert {request.headers[header] for request in front.seen if b"nope" in request.raw} == {sent}
    assert b"nope" in front.seen[-1].raw


def test_a_token_that_a_step_saves_and_sends_is_masked(start, run):
    def gateway(request):
        return JSONResponse({"token": "open-sesame"}) if request.path == "/login" else echo_credentials(request)

    login = "{method: GET, path: /login, expect: {status: 200}, save: {token: token}}"
    chat = "{headers: {Authorization: Bearer $token}, send: {user: nope}, expect: refused}"
    outcome = run(start(gateway=gateway).url, *one_case(f"steps: [{login}, {chat}]"))
    assert outcome.code == 1
    assert "sesame" not in outcome.text + everything_written()


def test_headers_that_carry_no_credential_are_shown(start, run):
    case = one_case("headers: {Origin: 'https://app.example', X-Pin: $model}, send: {user: nope}, expect: refused")
    text = run(start(gateway=echo_credentials).url, *case).text
    assert "-H 'Origin: https://app.example' -H 'X-Pin: koboldcpp/alpha-8b'" in text


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("key: {$env: UNSET}", "cases.yaml:1: the variable UNSET is not set"),
        ("headers: {X-Pin: {$env: BROKEN}}", "the variable BROKEN has a line break"),
        ("key: {$env: 'no name'}", "$env takes the name of a variable"),
        ("key: '${BROKEN}'", "write a variable as {$env: NAME}"),
        ("headers: {Cookie:s=sesame}", "a header's name has"),
        ("key: 'open sesame'", "a key is ASCII text without a space"),
        ("key: open$sesame", "write $$ for a dollar sign"),
        ("send: {user: {$env: BROKEN}}", "$env stands in 'key' or 'headers' alone"),
    ],
)
def test_a_cases_secret_that_cannot_be_used_is_exit_2_and_is_not_repeated(start, run, monkeypatch, keys, cause):
    monkeypatch.setenv("BROKEN", "open\nsesame")
    front = start()
    outcome = run(front.url, *one_case(f"{keys}, expect: refused"))
    assert outcome.code == 2
    assert front.seen == []
    assert cause in outcome.text
    assert "sesame" not in outcome.text


def test_a_cases_key_does_not_go_over_plain_http_but_the_bundled_ones_are_no_secret(start, run):
    url = start().url.replace("127.0.0.1", "front.example")
    assert "--allow-http" in run(url, *one_case("key: open-sesame, expect: refused")).text
    assert run(url, "--suite", "builtin:front", "-k", "unknown-api-key").code == 0


def test_a_proxys_credentials_are_masked_in_its_error_page(listen, run, monkeypatch):
    def proxy(request):
        encoded = request.headers["proxy-authorization"].split()[1]
        return Response(f"Denied: {encoded}, that is {base64.b64decode(encoded).decode()}", 407)

    monkeypatch.setenv("HTTP_PROXY", listen(gateway=proxy).url.replace("://", "://ann:open%2Fsesame@"))
    outcome = run("http://front.example")  # Only the proxy on loopback is contacted.
    assert f"Denied: {MASK}" in outcome.text
    written = outcome.text + everything_written()
    assert not [secret for secret in ("sesame", base64.b64encode(b"ann:open/sesame").decode()) if secret in written]


def test_a_token_in_a_redirect_is_masked(start, run):
    def redirect(request):
        return Response('<a href="/login?a=1&amp;token=sesame">Found</a>', 302, {"location": "/login?token=sesame"})

    outcome = run(start(gateway=redirect).url)
    assert f"redirects to /login?token={MASK}; that" in outcome.text
    assert "sesame" not in outcome.text + everything_written()


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("/cb#access_token=sesame&x=1", "/cb#access_token=*&x=*"),
        ('"/a?b=c\\u0026sig=ses\\/ame"', '"/a?b=*\\u0026sig=*"'),
        ("/a?token\\u003dsesame", "/a?token\\u003d*"),
        ("to %2Fcb%3Ftoken%3Dsesame", "to %2Fcb%3Ftoken%3D*"),
        ('{"access_token": "sesame", "max_tokens": 16}', '{"access_token": "*", "max_tokens": 16}'),
        ("/a;jsessionid=sesame", "/a;jsessionid=*"),
        ("postgres://ann:sesame@db/horde", "postgres://*@db/horde"),
        ("sent Basic YW5uOnNlc2FtZQ== upstream", "sent Basic * upstream"),
        ("Basic authentication; text/html; charset=utf-8", "Basic authentication; text/html; charset=utf-8"),
        ("&#" + "9" * 5000 + ";", "&#" + "9" * 5000 + ";"),
    ],
    ids=range(10),
)
def test_credentials_that_we_were_never_told_are_masked_by_their_form(said, kept):
    assert Redactor([TOKEN]).server_text(said) == kept.replace("*", MASK)


def test_the_password_of_a_basic_header_is_masked():
    header = "Basic " + base64.b64encode(b"ann:sesame").decode()
    assert Redactor([header]).server_text("wrong: sesame") == f"wrong: {MASK}"


@pytest.mark.parametrize("value", ["only", "horde", "hello", "with-ignore", "koboldcpp/alpha-8b", "completions"])
def test_masking_alters_no_id_and_no_request(start, run, value):
    front = start("lists-combined")

    def own_text_of_run(*header):
        outcome = run(front.url, "--clause", "only-ignore", "--concurrency", 1, "--examples", 2, *header)
        cases = [[case[key] for key in ("id", "clause", "title", "as_yaml")] for case in outcome.cases.values()]
        requests = [(exchange["url"], exchange["body"]) for exchange in outcome.results["exchanges"]]
        rules = [clause["rule"] for clause in outcome.results["clauses"]]
        return cases, requests, outcome.results["run"]["model"], rules

    assert own_text_of_run("--header", f"X-Mode: {value}") == own_text_of_run()


def test_a_word_that_is_a_secret_is_still_masked_in_what_the_server_says(start, run):
    outcome = run(start(gateway=echo_credentials).url, *suite(), "--header", "X-Pin: hello")
    [request] = [exchange for exchange in outcome.results["exchanges"] if "nope" in exchange["body"]]
    assert "Say hello." in request["body"]
    assert "hello" not in request["response"]


def test_a_workers_id_in_a_header_is_no_secret(start, run):
    front = start()
    case = one_case("workers: {w: {}}, headers: {X-Pin: $w}, send: {horde: {only: [$w]}}, expect: refused")
    outcome = run(front.url, *case, "--native-url", front.native_url)
    assert outcome.code == 1
    assert MASK not in outcome.text
    assert "HORDE_HEADER" not in outcome.text


def test_a_key_in_a_cases_path_and_a_servers_cookie_are_not_shown(start, run):
    def set_cookie(request):
        return JSONResponse({}, 200, {"set-cookie": "s=sesame"}) if request.path == "/a" else None

    front = start(gateway=set_cookie)
    keys = "method: GET, path: '/a?api_key=the-long-sesame', expect: {headers: {Set-Cookie: {exists: false}}}"
    outcome = run(front.url, *one_case(keys))
    assert outcome.code == 1
    assert "sesame" not in outcome.text + everything_written()


@pytest.mark.parametrize(
    "form",
    [
        '{"apiKey": "%s"}',
        '{"accessToken":"%s"}',
        "{'api_key': '%s'}",
        "{ clientSecret: '%s' }",
        'Config(API_KEY="%s")',
        '{:password => "%s"}',
        '{\\"X-Api-Key\\": \\"%s\\"}',
        "{&#39;token&#39;: &#39;%s&#39;}",
        "Invalid API key: %s",
        "connect failed, access_key=%s, giving up",
    ],
)
def test_a_credential_that_we_were_never_told_is_known_by_its_name(form):
    assert Redactor().server_text(form % TOKEN) == form % MASK


@pytest.mark.parametrize(
    "text", ['{"max_tokens": "sixteen"}', "Unexpected token: undefined", '{"operation_key": "a1b2c3d4e5"}']
)
def test_other_fields_are_left_alone(text):
    assert Redactor().server_text(text) == text


@pytest.mark.parametrize(
    "echoed", [TOKEN[:-2], TOKEN[3:], TOKEN[2:12], TOKEN.encode().hex(), TOKEN.encode().hex(" ").upper()]
)
def test_most_of_a_key_or_its_bytes_in_hexadecimal_are_in_no_output(start, run, monkeypatch, echoed):
    monkeypatch.setenv("HORDE_API_KEY", TOKEN)
    front = start(gateway=on_word(b"free", error(404, echoed, f"No {echoed}...")))
    outcome = run(front.url, "-k", "colon-with-options", "--baseline", "reports/known.yaml", "--update-baseline")
    assert outcome.having("fail")
    assert echoed not in outcome.text + everything_written()
    assert Redactor(keys=[TOKEN]).server_text(f"No {echoed}...") == f"No {MASK}..."
