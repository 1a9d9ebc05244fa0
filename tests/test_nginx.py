"""Through a real nginx, with TLS from a private CA, a path prefix and limit_req."""

from pathlib import Path

import pytest
from harness import ONLY_GUARANTEES, daemon, free_port, spawn, suite, write_certificates

pytestmark = pytest.mark.nginx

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
        limit_req zone=all burst=5 nodelay;
        location /horde/ {{ proxy_pass {front}/; }}
        location /api/ {{ proxy_pass {native}/; }}
    }}
}}
"""


@pytest.fixture
def behind_nginx(start, request):
    front, port = start(*getattr(request, "param", ())), free_port()
    write_certificates()
    Path("nginx.conf").write_text(CONFIG.format(port=port, front=front.url, native=front.native_url))
    with daemon(["nginx", "-p", f"{Path.cwd()}/", "-c", "nginx.conf", "-e", "stderr"], port):
        yield front, f"https://127.0.0.1:{port}"


def test_a_whole_run_is_throttled_and_still_conformant(behind_nginx, run):
    front, url = behind_nginx
    options = ("--native-url", f"{url}/api", "--ca-bundle", "ca.pem", "--examples", 20, "--strict")
    assert run(f"{url}/horde/v1", *options).code == 0
    assert '" 503 ' in Path("access.log").read_text()
    assert not front.backend.jobs


def test_without_the_ca_the_certificate_is_named(behind_nginx, run):
    outcome = run(f"{behind_nginx[1]}/horde", *ONLY_GUARANTEES)
    assert outcome.code == 3
    assert "certificate" in outcome.text


@pytest.mark.parametrize("behind_nginx", [["unknown-key-ignored"]], indirect=True)
def test_a_failures_curl_line_works_through_it(behind_nginx, run):
    outcome = run(f"{behind_nginx[1]}/horde", "--ca-bundle", "ca.pem", *suite())
    line = outcome.text.partition("  replay ")[2].splitlines()[0]
    assert "chat.completion" in spawn("sh", "-c", line).text
