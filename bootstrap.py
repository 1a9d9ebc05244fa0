"""Sets the project up in venv/, then runs the demo or the tests. It needs Python 3.11 or later and nothing else.

python bootstrap.py demo [options of the demo]
python bootstrap.py test [options of pytest]
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / "venv"  # tox keeps a file named .venv.
PYTHON = str(VENV / ("Scripts" if os.name == "nt" else "bin") / "python")

# For each task, what pip installs and what Python runs.
TASKS = {
    "demo": (".", ["-m", "horde_conformance", "demo"]),
    "test": (".[test]", ["-m", "pytest", "-q", "-n", "auto", "--maxprocesses", "8", "--dist", "loadgroup"]),
}


def install(task: str, requirement: str) -> None:
    """Install what `task` needs, unless that was done and pyproject.toml has not changed since."""
    stamp = VENV / f"{task}.installed"  # A copy of pyproject.toml as it was then.
    project = (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == project:
        return
    print(f"Installing into {VENV} ...", flush=True)
    has_working_venv = any(VENV.glob("*.installed"))
    if not has_working_venv:
        subprocess.run([sys.executable, "-m", "venv", str(VENV)], check=True)
    subprocess.run([PYTHON, "-m", "pip", "install", "-q", "-e", requirement], cwd=ROOT, check=True)
    stamp.write_bytes(project)


def main(task: str = "", *arguments: str) -> int:
    if sys.version_info < (3, 11) or task not in TASKS:  # noqa: RUF100, UP036
        print(__doc__, file=sys.stderr)
        return 2
    requirement, command = TASKS[task]
    try:
        install(task, requirement)
    except subprocess.CalledProcessError:
        print("The set-up failed; the cause is above.", file=sys.stderr)
        return 2
    return subprocess.call([PYTHON, *command, *arguments], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
