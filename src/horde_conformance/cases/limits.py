"""What a case may ask for once its values are filled in."""

MAX_VALUE_BYTES = 64 * 2**20  # One body, or any other value.
MAX_CASE_BYTES = 256 * 2**20  # All the requests of a case, with their copies.
MAX_COPIES = 64


class CaseError(Exception):
    """The case cannot be carried out as it is written. That shows nothing about the front."""


def check_copies(copies: int) -> None:
    if not 1 <= copies <= MAX_COPIES:
        raise CaseError(f"count: this comes to {copies:,} copies; at most {MAX_COPIES} go at once, and at least one")


def check_padding(size: int) -> None:
    if size > MAX_VALUE_BYTES:
        raise CaseError(f"pad_to: this comes to {size:,} bytes; the limit is {MAX_VALUE_BYTES >> 20} MiB")


def check_total(size: int) -> None:
    if size > MAX_CASE_BYTES:
        limit = f"{MAX_CASE_BYTES >> 20} MiB"
        raise CaseError(f"with their copies and padding, the requests of this case come to more than {limit}")
