"""Writes files so that a failure leaves none of them half written."""

import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import ReportError, UsageError


@contextmanager
def writing(path: Path, error: type[UsageError | ReportError]) -> Iterator[None]:
    """Turn an OSError into `error`, with a message that names `path`."""
    try:
        yield
    except OSError as cause:
        raise error(f"cannot write to {path}: {cause.strerror}") from None


def check_writable(folder: Path) -> None:
    """Create `folder` if it is missing. Raise UsageError if no file can be written there."""
    with writing(folder, UsageError):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def write_files(contents: Mapping[Path, Iterable[str]]) -> None:
    """Write all the files, or none: each is drafted in full before any takes its name. A file keeps its permissions."""
    drafts = {path: path.with_name(f".{path.name}.{secrets.token_hex(8)}.tmp") for path in contents}
    try:
        for path, draft in drafts.items():
            with writing(path, ReportError), draft.open("x", encoding="utf-8", errors="backslashreplace") as file:
                file.writelines(contents[path])
        for path, draft in drafts.items():
            with writing(path, ReportError):
                if path.exists():
                    shutil.copymode(path, draft)
                draft.replace(path)
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
