"""The four guarantees through real proxies. Each changes a request in its own way, and none may draw a failure."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from horde_conformance.reference.deployment import serving

from support.fronts import error
from support.harness import daemon, free_port
from support.plain_front import plain_front

pytestmark = pytest.mark.proxies

EXPLORING = ("--guarantees", "--examples", 10)
NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    upstream fronts {{ {servers} }}
    server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://fronts; }} }}
}}
"""
HAPROXY = """
defaults
    mode {mode}
    timeout connect 5s
    timeout client 30s
    timeout server 30s
listen fronts
    bind 127.0.0.1:{port}
    balance roundrobin
{servers}
"""
CADDY = """
{{
    admin off
    storage file_system .
}}
http://127.0.0.1:{port} {{
    bind 127.0.0.1
    reverse_proxy {servers}
}}
"""


def nginx(port, hosts):
    Path("nginx.conf").write_text(NGINX.format(port=port, servers=" ".join(f"server {host};" for host in hosts)))
    return ["nginx", "-p", f"{Path.cwd()}/", "-c", "nginx.conf", "-e", "stderr"]


def haproxy(port, hosts, mode="http"):
    servers = "\n".join(f"    server replica{number} {host}" for number, host in enumerate(hosts))
    Path("haproxy.cfg").write_text(HAPROXY.format(port=port, servers=servers, mode=mode))
    return ["haproxy", "-db", "-f", "haproxy.cfg"]


def haproxy_by_connection(port, hosts):
    return haproxy(port, hosts, mode="tcp")


def caddy(port, hosts):
    Path("Caddyfile").write_text(CADDY.format(port=port, servers=" ".join(hosts)))
    return ["env", f"HOME={Path.cwd()}", "caddy", "run", "--config", "Caddyfile"]


@pytest.fixture(params=[nginx, haproxy, haproxy_by_connection, caddy])
def proxy(request):
    """Start the proxy before the fronts at these URLs, and give its own URL."""
    with ExitStack() as stack:

        def proxy(*urls):
            port = free_port()
            stack.enter_context(daemon(request.param(port, [url.removeprefix("http://") for url in urls]), port))
            return f"http://127.0.0.1:{port}"

        yield proxy


@pytest.mark.parametrize("conditions", [(), ("lenient",)])
def test_the_reference_conforms(proxy, listen, run, conditions):
    front = listen(*conditions)
    outcome = run(proxy(front.url), *EXPLORING)
    assert (outcome.code, front.jobs, outcome.having("skip")) == (0, [], [])


def test_a_default_run_conforms(proxy, listen, run):
    front = listen()
    outcome = run(proxy(front.url), "--examples", 10)
    assert (outcome.code, front.jobs) == (0, [])


def test_the_fastapi_front_conforms(proxy, run):
    with serving((plain_front(), 0)) as [url]:
        assert run(proxy(url), *EXPLORING).code == 0


def test_one_old_replica_of_three_is_found(proxy, listen, run):
    outcome = run(proxy(listen().url, listen("dry-run-public").url, listen().url), *EXPLORING)
    assert (outcome.code, {cause["clause"] for cause in outcome.results["causes"]}) == (1, {"public-dry-run"})


def test_one_old_replica_of_two_is_given_with_its_count_of_tries(proxy, listen, run):
    outcome = run(proxy(listen().url, listen("dry-run-public").url), *EXPLORING)
    [cause] = outcome.results["causes"]
    failed, sent = cause["tries"]
    assert (cause["when"], sent) == ([], 20)
    assert 2 <= failed <= 18
    assert "replica" in cause["evidence"]["hint"]


def test_one_replica_of_three_that_crashes_on_both_lists_is_found(proxy, listen, run):
    def crashes(request):
        return error(500, "Oops") if {"only", "ignore"} <= (request.body.get("horde") or {}).keys() else None

    outcome = run(proxy(listen().url, listen(gateway=crashes).url, listen().url), *EXPLORING)
    assert (outcome.code, {cause["clause"] for cause in outcome.results["causes"]}) == (1, {"only-ignore"})
