"""The values of cases that are the same on every target."""

import base64
import struct
import zlib
from collections.abc import Callable
from functools import cache

# The Horde estimates tokens from characters. A long, common word has fewer real tokens, so it fits the worker too.
FILLER = "information "
OPERATION_KEY = "123e4567-e89b-42d3-a456-426614174000"
UNKNOWN_WORKER_ID = "00000000-0000-4000-8000-00000000dead"
MADE_UP_WORKER_IDS = ["00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"]


@cache
def blank_png(side: int) -> str:
    """Return a black square as a data URL."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0)  # One bit a pixel, in grey.
    row_bytes = 1 + (side + 7) // 8  # A filter byte, and then the pixels.
    rows = zlib.compress(bytes(side * row_bytes), level=9)
    png = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


FIXED_VALUES: dict[str, Callable[[], str]] = {
    "unknown_worker": lambda: UNKNOWN_WORKER_ID,
    "long_prompt": lambda: FILLER * 54,
    "deep_array": lambda: "[" * 20_000 + "]" * 20_000,
    "tiny_image": lambda: blank_png(8),
    "largest_image": lambda: blank_png(3072),
    "oversized_image": lambda: blank_png(3073),
}
