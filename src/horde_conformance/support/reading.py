"""Reads a file that a user has named, within a limit on its size."""

from pathlib import Path

from ..errors import UsageError

_CHUNK = 2**20


def read_at_most(path: Path, mebibytes: int) -> bytes:
    """Return the file's bytes. Raise UsageError if it cannot be read, or is larger than the limit."""
    limit = mebibytes * 2**20
    too_large = UsageError(f"{path}: the file is larger than {mebibytes} MiB, which is the limit")
    data = bytearray()
    try:
        if path.stat().st_size > limit:
            raise too_large
        with path.open("rb") as file:
            # A pipe or a device states no size, and one read up to the limit would allocate all of it at once.
            while chunk := file.read(_CHUNK):
                data += chunk
                if len(data) > limit:
                    raise too_large
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    return bytes(data)
