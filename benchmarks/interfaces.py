"""The command, pytest and the API, on small and large inputs, against an earlier release in the same run.

The front is the reference, in another process and with no latency. A short run is mostly start-up, to which pytest adds
its own and that of every installed plugin.

It needs a clone, from whose history it installs that release.
Usage: interfaces.py WORK_DIR [ROUNDS]
"""

import subprocess
import sys
import venv
from collections.abc import Iterator
from pathlib import Path

from measuring import HARNESS, Command, Row, compare, ratio, show
from speed import DEFAULT_ROUNDS, server, write_suite

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "2640a4e"  # Version 0.7.0.

API = "import sys, horde_conformance; sys.exit(horde_conformance.run({url!r}, rate=0, {keywords}).exit_code)"


def install_release() -> str:
    """Install the release in an environment of its own, and return its Python."""
    venv.create("release", with_pip=True)
    subprocess.run(["release/bin/pip", "install", "-q", f"git+{ROOT.as_uri()}@{RELEASE}"], check=True)
    return "release/bin/python"


def workloads(url: str) -> dict[str, Command]:
    """Return Python's arguments for each."""
    large_suite = str(write_suite(2000))
    command = ["-m", "horde_conformance", "run", url, "--rate=0"]
    pytest = ["-m", "pytest", "-q", "-c", "pytest.ini", "--noconftest", "-p", "horde_conformance.plugin"]
    pytest += [f"--front-url={url}", "--rate=0"]
    return {
        "`--help`": ["-m", "horde_conformance", "--help"],
        "One case, with `-k`": [*command, "-k", "dry-run-escaped"],
        "`--guarantees`": [*command, "--guarantees"],
        "A default run": command,
        "2,000 cases": [*command, "--suite", large_suite],
        "`--guarantees` under pytest": [*pytest, "--guarantees"],
        "2,000 cases under pytest": [*pytest, large_suite],
        "The guarantees through the API": ["-c", API.format(url=url, keywords="guarantees=True")],
        "2,000 cases through the API": ["-c", API.format(url=url, keywords=f"suite={large_suite!r}")],
    }


def rows(rounds: int) -> Iterator[Row]:
    Path("pytest.ini").write_text("[pytest]\n")
    released_python = install_release()
    with server(*HARNESS, "serve", "--port", "0") as url:
        work = workloads(url)
        for name, arguments in work.items():
            now, released = compare(rounds, [sys.executable, *arguments], [released_python, *arguments])
            yield name, ratio(now.seconds, released.seconds)
        under_pytest, command = compare(
            rounds, [sys.executable, *work["`--guarantees` under pytest"]], [sys.executable, *work["`--guarantees`"]]
        )
        yield "`--guarantees` under pytest, against the command", ratio(under_pytest.seconds, command.seconds)


if __name__ == "__main__":
    show(sys.argv[1], rows(int(sys.argv[2]) if len(sys.argv) > 2 else DEFAULT_ROUNDS))
