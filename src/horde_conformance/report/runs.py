"""Where an output folder has its results: the last run's in `results.json`, and those before it in `runs/`."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from ..results import RESULTS_FILE

RUNS = "runs"
MAX_KEPT = 20

_NAME = "%Y-%m-%dT%H-%M-%S.%fZ.json"
_ANY_NAME = "????-??-??T??-??-??.??????Z.json"


def kept_runs(folder: Path) -> list[Path]:
    """Return the files in `runs/` that are named by a time, the oldest first."""
    return sorted((folder / RUNS).glob(_ANY_NAME))


def latest_results(folder: Path) -> Path | None:
    """Return the file of the last run that finished. After a run that was killed, it is in `runs/`."""
    if (folder / RESULTS_FILE).exists():
        return folder / RESULTS_FILE
    return max(kept_runs(folder), default=None)


def place_in_runs(results_file: Path) -> Path:
    """Return a path in `runs/` that is free, and is named by the time at which the file was written."""
    written = datetime.fromtimestamp(results_file.stat().st_mtime, UTC)
    while (path := results_file.parent / RUNS / written.strftime(_NAME)).exists():
        written += timedelta(microseconds=1)
    return path
