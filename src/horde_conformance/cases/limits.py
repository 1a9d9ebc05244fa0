"""What a case may ask for once its values are filled in."""

MAX_VALUE_BYTES = 64 * 2**20  # One body, or any other value.
MAX_CASE_BYTES = 256 * 2**20  # All the requests of a case, with their copies.
MAX_COPIES = 64


class CaseError(Exception):
    """The case cannot be carried out as it is written. That shows nothing about the front."""
