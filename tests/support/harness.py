"""Helpers for driving the product as a user does."""

import json
import os
import shutil
import socket
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import trustme

from horde_conformance.runner.ending import INTERNAL_ERROR

ROOT = Path(__file__).resolve().parents[2]
RELEASED = json.loads((ROOT / "tests/stored/released-names.json").read_text())
COMMAND = [sys.executable, "-m", "horde_conformance"]
GUARANTEES = ["unknown-key", "only-ignore", "colon-model", "public-dry-run"]
ONLY_GUARANTEES = ["--guarantees"]
PLAIN = "cases:\n  - {id: plain, clause: unknown-key, send: {horde: {nope: 1}}, expect: refused}\n"
TRUSTED, UNTRUSTED = "first-is-trusted", "second-is-untrusted"


class Outcome:
    """An exit code, the console's text, and what the run left in reports/. No test may pass on a crash."""

    def __init__(self, code, text, crashed=False):
        self.code = code
        self.text = text
        path = Path("reports/results.json")
        stored = path.read_text(encoding="utf-8") if path.is_file() else "{}"
        assert crashed or not (INTERNAL_ERROR in text + stored or "Traceback" in text), text
        self.results = json.loads(stored) if stored.startswith("{") else {}
        self.cases = {case["id"]: case for case in self.results.get("cases", ())}
        self.clauses = {clause["id"]: clause["status"] for clause in self.results.get("clauses", ())}

    def having(self, status):
        return [name for name, case in self.cases.items() if case["status"] == status]

    def __repr__(self):
        return f"exit {self.code}\n{self.text[-3000:]}"


def sweep(values, quick):
    """Return `values` as parameters. Those in `quick` always run, and the others only under `tox -e seeds`."""
    return [value if value in quick else pytest.param(value, marks=pytest.mark.seeds) for value in values]


def partly_in_ci(values, in_ci):
    """Return `values` as parameters. Those in `in_ci` run under `tox -e seeds`, and the others under `tox -e long`."""
    seeds, long = pytest.mark.seeds, pytest.mark.long
    return [pytest.param(value, marks=[seeds] if value in in_ci else [seeds, long]) for value in values]


def having(results, status):
    return [case.id for case in results.cases if case.status == status]


def case_of(results, name):
    return next(case for case in results.cases if case.id == name)


def spawn(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=500, **options)
    return Outcome(done.returncode, done.stdout + done.stderr)


def suite(text=PLAIN, name="cases.yaml"):
    """Write a case file, and give the arguments that run it."""
    Path(name).write_text(textwrap.dedent(text), encoding="utf-8")
    return "--suite", name


def one_case(text, clause="chat-served"):
    """A file with the one case `a`, of these keys."""
    return suite(f"cases: [{{id: a, clause: {clause}, {text}}}]")


def many(number):
    case = "  - {{id: c{0}, clause: unknown-key, send: {{horde: {{k{0}: 1}}}}, expect: refused}}\n"
    return suite("cases:\n" + "".join(map(case.format, range(number))))


def everything_written():
    return "".join(path.read_text(encoding="utf-8") for path in Path("reports").rglob("*.*"))


def program(name):
    """The path of a program that a test needs. Without it the test skips, except in CI."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH")
    return path


@contextmanager
def daemon(command, port):
    """Run a server until the block ends, once it listens on `port` of loopback."""
    with Path("daemon.log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            for _ in range(600):
                assert process.poll() is None, Path("daemon.log").read_text()
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield
        finally:
            process.terminate()


def write_certificates(server="127.0.0.1"):
    """A private CA in ca.pem, with certificates for `server` in server.pem and for a client in client.pem."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    authority.issue_cert(server).private_key_and_cert_chain_pem.write_to_path("server.pem")
    client = authority.issue_cert("client.example")
    client.cert_chain_pems[0].write_to_path("client.pem")
    client.private_key_pem.write_to_path("client.key")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
