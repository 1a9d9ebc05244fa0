"""examples/front, as a process of its own over the reference backend, on real sockets."""

import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.harness import ROOT, daemon, free_port, having, sweep

pytestmark = pytest.mark.usefixtures("keys")

# For each clause: a file, a piece of its text, and the bug that replaces it.
BUGS = {
    "public-dry-run": ("wire.py", "    only: list", "    dry_run: bool = False\n    only: list"),
    "trusted-workers": (
        "wire.py",
        "chat.horde.model_dump(exclude_unset=True)",
        "chat.horde.model_dump(exclude_unset=True, exclude={'trusted_workers'} if chat.stream else None)",
    ),
    "availability-mode": ("front.py", '== "fail_fast"', '== "fail-fast"'),
}


@pytest.fixture
def example(listen):
    """Start a copy of the example, with a bug if one is given. Gives what `check` takes for a front."""

    @contextmanager
    def example(bug=None):
        shutil.copytree(ROOT / "examples/front", "front")
        if bug:
            name, right, wrong = bug
            path = Path("front", name)
            assert path.read_text().count(right) == 1
            path.write_text(path.read_text().replace(right, wrong))
        live, port = listen(empty=True), free_port()
        options = ["--backend", live.native_url, "--port", str(port), "--patience", "2"]
        with daemon([sys.executable, "front/front.py", *options], port):
            live.url = f"http://127.0.0.1:{port}"
            yield live

    return example


@pytest.mark.seeds
def test_it_passes_the_whole_of_the_adrs(example, check):
    with example() as front:
        results = check(front, own_workers=True, examples=10)
    assert (results.exit_code, having(results, "inconclusive")) == (0, [])
    assert {clause.status for clause in results.clauses} <= {"pass", "warn"}


@pytest.mark.parametrize("clause", sweep(BUGS, quick=["public-dry-run"]))
def test_a_planted_bug_is_found(example, check, clause):
    with example(BUGS[clause]) as front:
        results = check(front, own_workers=True, clause=clause, exit_first=True)
    assert (results.exit_code, [cause.clause for cause in results.causes]) == (1, [clause])
