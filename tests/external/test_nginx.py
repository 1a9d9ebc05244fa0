"""Through a real nginx, with TLS from a private CA and a path prefix."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from support.harness import ONLY_GUARANTEES, daemon, free_port, spawn, suite, write_certificates

pytestmark = pytest.mark.proxies

CA = ("--ca-bundle", "ca.pem")
CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log access.log;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    limit_req_zone $binary_remote_addr zone=all:1m rate=20r/s;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate server.pem;
        ssl_certificate_key server.pem;
        ssl_client_certificate ca.pem;
        {more}
        location /horde/ {{ proxy_pass {front}/; }}
        location /api/ {{ proxy_pass {native}/; }}
    }}
}}
"""


@pytest.fixture
def nginx(listen):
    with ExitStack() as stack:

        def nginx(*faults, more="", **options):
            front, port = listen(*faults, **options), free_port()
            write_certificates()
            Path("nginx.conf").write_text(CONFIG.format(port=port, front=front.url, native=front.native_url, more=more))
            stack.enter_context(daemon(["nginx", "-p", f"{Path.cwd()}/", "-c", "nginx.conf", "-e", "stderr"], port))
            return front, f"https://127.0.0.1:{port}"

        yield nginx


def test_a_whole_run_is_throttled_and_still_conformant(nginx, run):
    front, url = nginx(more="limit_req zone=all burst=5 nodelay;")
    assert run(f"{url}/horde/v1", "--native-url", f"{url}/api", *CA, "--examples", 10, "--strict").code == 0
    assert '" 503 ' in Path("access.log").read_text()
    assert not front.jobs


def test_own_workers_work_through_it(nginx, run, keys):
    _, url = nginx(empty=True)
    selection = ("--suite", "builtin:front", "--suite", "builtin:adr", "-k", "trusted-routes or stream. or hang-up")
    assert run(f"{url}/horde", "--native-url", f"{url}/api", "--own-workers", *CA, *selection).code == 0


def test_without_the_ca_the_certificate_is_named(nginx, run):
    outcome = run(f"{nginx()[1]}/horde", *ONLY_GUARANTEES)
    assert (outcome.code, "--ca-bundle" in outcome.text) == (3, True)


def test_a_client_certificate_and_a_failures_curl_line(nginx, run):
    url = f"{nginx('unknown-key-ignored', more='ssl_verify_client on;')[1]}/horde"
    without = run(url, *CA, *suite())
    assert without.code == 3
    assert 'titled "400 No required SSL certificate was sent"' in without.text
    assert "--client-cert" in without.text
    outcome = run(url, *CA, *suite(), "--client-cert", "client.pem", "--client-key", "client.key")
    line = outcome.text.partition("  replay ")[2].splitlines()[0]
    assert "chat.completion" in spawn("sh", "-c", line).text


def test_plain_http_to_its_tls_port_shows_the_pages_title(nginx, run):
    assert "The plain HTTP request was sent to HTTPS port" in run(nginx()[1].replace("https", "http"), *suite()).text


def test_basic_authentication_names_the_proxy(nginx, run):
    Path("users").write_text("team:{PLAIN}sesame\n")
    url = f"{nginx(more='auth_basic staging; auth_basic_user_file users;')[1]}/horde"
    outcome = run(url, *CA, *suite())
    assert (outcome.code, "wants Basic credentials; send them with --header" in outcome.text) == (3, True)


def test_replaced_error_bodies_name_the_gateway_and_make_no_job(nginx, run):
    Path("sorry.html").write_text("<html><title>Sorry</title></html>")
    front, url = nginx(more="proxy_intercept_errors on; error_page 400 404 503 /sorry.html; root .;")
    outcome = run(f"{url}/horde", *CA)
    assert (outcome.code, front.jobs) == (3, [])
    assert "a gateway answers with its own page" in outcome.text
    assert "from nginx" in outcome.text
