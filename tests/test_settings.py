"""URLs, the environment, the settings file, proxies and certificates."""

import re
import socket
import ssl
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import uvicorn

import horde_conformance
from horde_conformance.config.sources import read_settings
from horde_conformance.errors import UsageError
from horde_conformance.front.transport import proxy_for
from horde_conformance.reference.deployment import Deployment
from horde_conformance.reference.faults import find_fault

from support.fronts import Recording, error, on_word
from support.harness import COMMAND, everything_written, program, spawn, suite, write_certificates

NOWHERE = "http://127.0.0.1:9"  # Tests that run with it take `network`, so that no real socket is tried.


@pytest.mark.parametrize("prefix", ["", "/horde"])
@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/", "/v1/chat/completions", "/v1 \n"])
def test_each_form_of_a_url_gives_the_same_requests(start, run, prefix, ending):
    front = start(gateway=lambda request: request.scope.update(path=request.path.removeprefix(prefix)))
    assert run(front.url + prefix + ending, *suite()).code == 0
    assert {request.path for request in front.seen} == {f"{prefix}/v1/models", f"{prefix}/v1/chat/completions"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no front to check"),
        (["127.0.0.1:9"], "needs a scheme"),
        (["http://"], "no valid host"),
        (["http://127.0.0.1:port"], "no valid host"),
        (["http://a:b@127.0.0.1:9"], "user name or password"),
        ([NOWHERE, "--native-url", NOWHERE], "end in /api"),
        ([NOWHERE, "--concurrency", "0"], "--concurrency"),
        ([NOWHERE, "--rate", "nan"], "--rate"),
        ([NOWHERE, "--max-jobs", "many"], "--max-jobs"),
        ([NOWHERE, "--model", "a:b"], "without a colon"),
        ([NOWHERE, "--clause", "colon-modle"], "did you mean 'colon-model'"),
        ([NOWHERE, "-k", "nothing-like-this"], "nothing selected"),
        ([NOWHERE, "-k", "a and"], "cannot read"),
        ([NOWHERE, "--suite", "missing"], "No such file"),
        ([NOWHERE, "--suite", "."], "holds no .yaml"),
        ([NOWHERE, "--ca-bundle", "missing.pem"], "--ca-bundle"),
        ([NOWHERE, "--client-cert", "missing.pem"], "--client-cert"),
        ([NOWHERE, "--client-key", "missing.pem"], "needs --client-cert"),
        ([NOWHERE, "--own-workers"], "needs --native-url"),
        ([NOWHERE, "--own-workers", "--native-url", f"{NOWHERE}/api"], "needs a registered key"),
        ([NOWHERE, "--without-option", "include-reasoning"], "did you mean 'include_reasoning'"),
        ([NOWHERE, "--deployment", "max_mesages=1"], "did you mean 'max_messages'"),
        ([NOWHERE, "--deployment", "max_messages"], "NAME=NUMBER"),
        ([NOWHERE, "--last-failed"], "there is no reports/results.json"),
        ([NOWHERE, "--profile", "staging"], "no horde-conformance.toml"),
        ([NOWHERE, "--config", "missing.toml"], "No such file"),
        ([NOWHERE, "--update-baseline"], "needs --baseline"),
        ([NOWHERE, "--baseline", "missing.yaml"], "--update-baseline"),
        ([NOWHERE, "--out", "/dev/null/reports"], "cannot write"),
    ],
)
def test_bad_usage_is_exit_2_with_its_cause(cli, network, arguments, cause):
    outcome = cli("run", *arguments)
    assert (outcome.code, outcome.results) == (2, {})
    assert cause in outcome.text


@pytest.mark.parametrize(("key", "cause"), [("", "set but empty"), (" \n", "set but empty"), ("a b", "holds a space")])
def test_a_bad_key_is_not_taken_for_anonymous(cli, network, monkeypatch, key, cause):
    monkeypatch.setenv("HORDE_API_KEY", key)
    outcome = cli("run", NOWHERE)
    assert outcome.code == 2
    assert cause in outcome.text


@pytest.mark.parametrize(
    ("word", "value"), [("False", False), ("0", False), ("no", False), ("TRUE", True), ("", False)]
)
def test_a_boolean_variable(word, value):
    assert read_settings({}, {"HORDE_CONFORMANCE_URL": NOWHERE, "HORDE_CONFORMANCE_SPEND": word}).spend is value


def test_an_unknown_boolean_names_its_variable():
    with pytest.raises(UsageError, match="HORDE_CONFORMANCE_SPEND"):
        read_settings({"url": NOWHERE}, {"HORDE_CONFORMANCE_SPEND": "maybe"})


def test_an_option_wins_over_its_variable():
    assert read_settings({"url": NOWHERE, "seed": "1"}, {"HORDE_CONFORMANCE_SEED": "2"}).seed == 1


def test_loopback_is_never_reached_through_a_proxy(listen, run, cli, monkeypatch):
    proxy = listen()
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", "::1/128")
    assert run(listen().url, *suite()).code == cli("demo", *suite()).code == 0
    assert not proxy.seen


def test_another_host_uses_the_proxy_variables(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:3128")
    monkeypatch.setenv("NO_PROXY", "::1/128,.internal.example")
    assert proxy_for("https://front.example").url == "http://127.0.0.1:3128"
    assert proxy_for("https://front.internal.example") is None
    monkeypatch.setenv("HTTPS_PROXY", "socks5://127.0.0.1:1080")
    with pytest.raises(UsageError, match="HTTPS_PROXY"):
        proxy_for("https://front.example")


@contextmanager
def serving_https(app, only_for_name=None):
    """Serve with server.pem. With `only_for_name`, refuse a handshake for any other name, as an ingress does."""

    def check_name(connection, name, context):
        return None if only_for_name in (None, name) else ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME

    config = uvicorn.Config(app, ssl_certfile="server.pem", log_config=None)
    config.load()
    config.ssl.sni_callback = check_name
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        while thread.is_alive() and not server.started:
            time.sleep(0.01)
        try:
            yield f"https://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def test_a_private_ca_needs_one_option(run):
    write_certificates()
    with serving_https(Deployment().front) as url:
        without = run(url, *suite())
        trusted = run(url, *suite(), "--ca-bundle", "ca.pem")
    assert (without.code, trusted.code) == (3, 0)
    assert "certificate" in without.text
    assert "--ca-bundle" in without.text


@pytest.mark.parametrize("only_for_name", [None, "chat.example"])
def test_a_host_header_names_a_replica_that_is_checked_by_its_address(run, only_for_name):
    write_certificates(server="chat.example")
    front = Recording(Deployment(*find_fault("unknown-key-ignored").overrides).front)
    arguments = (*suite(), "--ca-bundle", "ca.pem")
    with serving_https(front, only_for_name) as url:
        without = run(url, *arguments)
        wrong = run(url, *arguments, "--header", "Host: other.example")
        named = run(url, *arguments, "--header", "host: chat.example:8443")
        [curl] = re.findall(r"replay +(curl .*)", named.text)
        replayed = spawn("sh", "-c", curl.replace("curl", program("curl"), 1))
    assert (without.code, wrong.code, named.code) == (3, 3, 1)
    assert "--header 'Host: NAME'" in without.text
    assert {request.headers["host"] for request in front.seen} == {"chat.example:8443"}
    assert "--header 'Host: chat.example:8443'" in named.results["causes"][0]["command"]
    assert replayed.text.startswith("HTTP/1.1 200")


def test_a_host_header_is_not_sent_to_a_native_route_with_another_address(start, run):
    front = start()
    native_url = front.native_url.replace("127.0.0.1", "localhost")
    assert run(front.url, "--native-url", native_url, "--header", "Host: chat.example", *suite()).code == 0
    assert {request.headers["host"] for request in front.seen} == {"chat.example"}
    assert {request.headers["host"].partition(":")[0] for request in front.native_seen} == {"localhost"}


@pytest.mark.parametrize(("host", "cause"), [("https://chat.example", "write Host as"), ("chat.example", "NO_PROXY")])
def test_a_host_header_that_cannot_work_is_refused(network, run, monkeypatch, host, cause):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:9")
    outcome = run("https://replica.example", "--header", f"Host: {host}")
    assert (outcome.code, cause in outcome.text) == (2, True)


def test_pytest_configuration_has_no_effect_on_the_command(listen, monkeypatch):
    Path("pytest.ini").write_text("[pytest]\naddopts = -k nothing\n")
    Path("conftest.py").write_text("raise SystemExit(9)\n")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--collect-only")
    outcome = spawn(*COMMAND, "run", listen("unknown-key-ignored").url, *suite(), "--rate", 0)
    assert (outcome.code, outcome.having("fail")) == (1, ["plain"])


FILE = """
seed = 1
examples = 1
rate = 1
suite = ["builtin:adr", "cases/"]

[profiles.staging]
seed = 2
examples = 2
max-jobs = 2
"""


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_options_win_over_variables_then_the_profile_then_the_file(encoding, newline):
    Path("team").mkdir()
    Path("team/a.toml").write_text(FILE, encoding=encoding, newline=newline)
    variables = {
        "HORDE_CONFORMANCE_SEED": "3",
        "HORDE_CONFORMANCE_MAX_JOBS": "3",
        "HORDE_CONFORMANCE_PROFILE": "staging",
    }
    settings = read_settings({"config": "team/a.toml", "seed": "4"}, variables)
    assert (settings.seed, settings.max_jobs, settings.examples, settings.rate) == (4, 3, 2, 1)
    assert settings.suite == ("builtin:adr", "team/cases")


def test_the_file_is_found_and_named(start, run):
    Path("pyproject.toml").write_text(f'[tool.horde-conformance]\nurl = "{start().url}"\nclause = "model-list"\n')
    assert read_settings({}, {}).clause == ("model-list",)
    Path("horde-conformance.toml").write_text('clause = "no-profiles"')
    outcome = run(start().url)
    assert list(outcome.clauses) == ["no-profiles"]
    assert "Settings from horde-conformance.toml" in outcome.text


@pytest.mark.parametrize(
    ("content", "seed"),
    [
        ("# [tool.horde-conformance]\n# seed = 1\n[tool.other]", 20),
        ("tool = 1\n# [tool.horde-conformance]", 20),
        ('description = "[tool.horde-conformance]"', 20),
        ("[tool]\nhorde-conformance.seed = 1", 1),
        ("tool = {horde-conformance = {seed = 1}}", 1),
        ('\ufeff[ tool."horde-conformance" ]\r\nseed = 1\r\n', 1),
    ],
)
def test_a_pyproject_toml_counts_if_it_has_our_table_in_any_form(content, seed):
    Path("pyproject.toml").write_bytes(content.encode())
    assert read_settings({}, {}).seed == seed


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[tool.horde_conformance]\nseed = 1", "write [tool.horde_conformance] as [tool.horde-conformance]"),
        ("[tool.horde-conformance]\n[tool.Horde_Conformance.profiles.a]", "write [tool.Horde_Conformance] as"),
        ("[tool]\nhorde-conformance = 1", "expected settings"),
        ("[tool.horde-conformance\nseed = 1", "pyproject.toml: not valid TOML"),
    ],
)
def test_a_bad_pyproject_toml_is_exit_2_with_its_cause(cli, content, cause):
    Path("pyproject.toml").write_text(content)
    outcome = cli("list")
    assert (outcome.code, cause in outcome.text) == (2, True)


@pytest.mark.parametrize(
    ("content", "profile", "cause"),
    [
        ("max-job = 1", None, "did you mean 'max-jobs'"),
        ("[profiles.a]\nstrcit = true", None, "profile a: unknown key 'strcit'; did you mean 'strict'"),
        ("[profile.a]", None, "did you mean 'profiles'"),
        ("[profiles.staging]", "stagin", "did you mean 'staging'"),
        ('api-key = "sesame"', None, "does not belong in a file"),
        ('header = ["Authorization: Bearer sesame"]', None, "does not belong in a file"),
        ('rate = "fast"', None, "horde-conformance.toml: rate"),
        ("profiles = 1", None, "[profiles.NAME]"),
        ("url = https://x", None, "not valid TOML"),
        ("max-jobs = 1\nmax_jobs = 2", None, "max-jobs and max_jobs are one setting"),
        ("[profiles.a]\nmax_jobs = 1\nmax-jobs = 1", None, "profile a: max_jobs and max-jobs are one setting"),
        ("rate = true", None, "rate: it takes a value, not true or false"),
        ("tool = 1", None, "unknown key 'tool'"),
        ("strict = true\n[tool.horde-conformance]", None, "strict stands outside"),
        ("seed = 1".encode("utf-16"), None, "save the file as UTF-8"),
    ],
)
def test_a_bad_settings_file_is_exit_2_with_its_cause(cli, network, content, profile, cause):
    Path("horde-conformance.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    profile_option = ["--profile", profile] if profile else []
    outcome = cli("run", NOWHERE, *profile_option)
    assert (outcome.code, cause in outcome.text, "sesame" in outcome.text) == (2, True, False)


@pytest.mark.parametrize(
    ("line", "name", "sent"),
    [
        ('["X-Access: ${TOKEN}"]', "x-access", "open-sesame"),
        ('{X-Access = "v1.${TOKEN}.${TOKEN}"}', "x-access", "v1.open-sesame.open-sesame"),
        ('"Authorization: Bearer ${TOKEN}"', "authorization", "Bearer open-sesame"),
    ],
)
def test_a_header_in_the_file_takes_variables_and_masks_them(start, run, monkeypatch, line, name, sent):
    monkeypatch.setenv("TOKEN", "open-sesame\n")
    Path("horde-conformance.toml").write_text(f"header = {line}")
    front = start(gateway=on_word(b"nope", error(200, "x", "You sent open-sesame.")))
    outcome = run(front.url, *suite())
    assert {request.headers[name] for request in front.seen} == {sent}
    assert "You sent [redacted]." in outcome.text
    assert "sesame" not in outcome.text + everything_written()


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("${UNSET}", "the variable UNSET is not set"),
        ("${EMPTY}", "the variable EMPTY is not set, or is empty"),
        ("$TOKEN", "write a variable as ${NAME}"),
        ("a=$TOKEN; b=1", "write a variable as ${NAME}"),
        ("${TOKEN:-x}", "write a variable as ${NAME}"),
    ],
)
def test_a_variable_that_cannot_be_filled_in_stops_a_run_and_not_a_listing(cli, network, monkeypatch, value, cause):
    monkeypatch.setenv("EMPTY", "")
    Path("horde-conformance.toml").write_text(f'header = ["X-Access: {value}"]')
    outcome = cli("run", NOWHERE)
    assert (outcome.code, f"horde-conformance.toml: header: {cause}" in outcome.text) == (2, True)
    assert cli("list", "-k", "colon-escaped").code == 0


def test_the_api_fills_in_the_files_variables(start, monkeypatch):
    monkeypatch.setenv("TOKEN", "open-sesame")
    Path("a.toml").write_text('header = ["X-Access: ${TOKEN}"]')
    front = start()
    horde_conformance.run(front.url, config="a.toml", suite=suite()[1])
    assert front.seen[0].headers["x-access"] == "open-sesame"


OF_ONE_FRONT = """
header = ["X-Access: sesame"]
native-url = "https://api.a.example/api"
client-cert = "a.pem"
allow-http = true
seed = 7
"""
URL_A, URL_B = 'url = "https://a.example"\n', 'url = "https://b.example"\n'


@pytest.mark.parametrize(
    ("file", "options", "used"),
    [
        (URL_A + OF_ONE_FRONT, {}, True),
        (URL_A + OF_ONE_FRONT, {"url": "HTTPS://A.example:443/v1/"}, True),
        (URL_A + OF_ONE_FRONT, {"url": "https://b.example"}, False),
        (URL_A + OF_ONE_FRONT, {"url": "https://a.example:8443"}, False),
        (URL_A + OF_ONE_FRONT, {"url": "https://a.example/other"}, False),
        (URL_A + OF_ONE_FRONT, {"url": "http://a.example"}, False),
        (OF_ONE_FRONT, {"url": "https://b.example"}, True),
        (URL_A + OF_ONE_FRONT + "[profiles.p]\n", {"profile": "p"}, True),
        (URL_A + OF_ONE_FRONT + "[profiles.p]\n" + URL_B, {"profile": "p"}, False),
        (OF_ONE_FRONT + "[profiles.p]\n" + URL_A, {"profile": "p"}, True),
        (OF_ONE_FRONT + "[profiles.p]\n" + URL_A, {"profile": "p", "url": "https://b.example"}, False),
        (URL_A + "[profiles.p]" + OF_ONE_FRONT, {"profile": "p", "url": "https://b.example"}, False),
    ],
)
def test_what_stands_beside_a_url_is_not_used_for_another(file, options, used):
    Path("horde-conformance.toml").write_text(file)
    settings = read_settings(options, {})
    of_one_front = settings.header, settings.native_url, settings.client_cert, settings.allow_http
    assert [bool(value) for value in of_one_front] == [used] * 4
    assert settings.seed == 7


def test_variables_beside_a_url_are_not_used_for_another_and_the_run_says_so(start, run, monkeypatch):
    monkeypatch.setenv("HORDE_CONFORMANCE_URL", NOWHERE)
    monkeypatch.setenv("HORDE_CONFORMANCE_HEADER", "X-Access: sesame")
    front = start()
    assert "not used (HORDE_CONFORMANCE_HEADER)" in run(front.url, *suite()).text
    assert not [request for request in front.seen if "x-access" in request.headers]


def test_the_files_header_is_filled_in_when_that_of_the_variables_is_for_another_front():
    Path("horde-conformance.toml").write_text(URL_A + 'header = ["X-Access: ${TOKEN}"]')
    environ = {"TOKEN": "sesame", "HORDE_CONFORMANCE_URL": NOWHERE, "HORDE_CONFORMANCE_HEADER": "X-Other: b"}
    settings = read_settings({"url": "https://a.example"}, environ)
    assert (settings.headers, settings.ignored_places) == ({"X-Access": "sesame"}, ("HORDE_CONFORMANCE_HEADER",))
