"""Blank images for cases."""

import base64
import struct
import zlib
from functools import cache


@cache
def blank_png(side: int) -> str:
    """A black square, as a data URL."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0)  # One bit a pixel, in grey.
    rows = zlib.compress(bytes(side * (1 + (side + 7) // 8)), 9)
    png = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
