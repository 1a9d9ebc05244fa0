"""The types of a case's single values. Each says in words what is allowed, where pydantic would print a pattern."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from .limits import MAX_COPIES, MAX_VALUE_BYTES

_VARIABLE_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_SHELL_VARIABLE = re.compile(r"(?<!\$)\$\{[A-Z_][A-Z0-9_]*\}")  # ${NAME}, unless its dollar sign is doubled.


def _number_or_name(key: str, least: int, most: int) -> BeforeValidator:
    """Return a validator that allows a whole number in a range, or the `$name` of one."""

    def check(value: Any) -> Any:
        in_range = type(value) is int and least <= value <= most
        is_name = isinstance(value, str) and re.fullmatch(r"\$[A-Za-z_]\w*", value)
        if not (in_range or is_name):
            raise ValueError(f"{key}: write a whole number from {least} to {most}, or the $name of one")
        return value

    in_schema = Annotated[int, Field(ge=least, le=most)] | Annotated[str, Field(pattern=r"^\$\w+$")]
    return BeforeValidator(check, json_schema_input_type=in_schema)


def _text_or_variable(pattern: str, in_words: str) -> BeforeValidator:
    """Return a validator that allows text that matches `pattern`, or `{$env: NAME}`.

    Its messages do not repeat the value, which may be a secret.
    """

    def check(value: Any) -> Any:
        name = _variable_named_by(value)
        if name is not None:
            if not (isinstance(name, str) and re.fullmatch(_VARIABLE_NAME, name)):
                raise ValueError("$env takes the name of a variable: letters, digits and _")
            return value
        if not (isinstance(value, str) and re.fullmatch(pattern, value)):
            raise ValueError(f"{in_words} (quote a number), or {{$env: NAME}}")
        if _SHELL_VARIABLE.search(value):
            raise ValueError("in a case, write a variable as {$env: NAME}, for the whole value")
        return value

    text = Annotated[str, Field(pattern=f"^{pattern}$")]
    variable = dict[Literal["$env"], Annotated[str, Field(pattern=f"^{_VARIABLE_NAME}$")]]
    return BeforeValidator(check, json_schema_input_type=text | variable)


def _variable_named_by(value: Any) -> object:
    """Return the NAME of `{$env: NAME}`, or None for any other value."""
    if isinstance(value, dict) and len(value) == 1:
        return value.get("$env")
    return None


def _matching(pattern: str, in_words: str) -> BeforeValidator:
    """Return a validator that allows text that matches `pattern`, with an error in words."""

    def check(value: Any) -> Any:
        if isinstance(value, str) and not re.fullmatch(pattern, value):
            raise ValueError(in_words)
        return value

    return BeforeValidator(check, json_schema_input_type=Annotated[str, Field(pattern=f"^{pattern}$")])


def as_list(value: Any) -> list[Any]:
    """Return the value of a key that takes a list, or one item in place of it."""
    return value if isinstance(value, list) else [value]


def _as_statuses(value: Any) -> Any:
    statuses = as_list(value)
    if not statuses or not all(type(status) is int and 100 <= status <= 599 for status in statuses):
        raise ValueError("status: write a number from 100 to 599, or a list of them such as [400, 422]")
    return statuses


def _check_codes(value: Any) -> Any:
    if value == []:
        raise ValueError("code: no code is in an empty list, so this could not pass")
    return value


_Status = Annotated[int, Field(ge=100, le=599)]
_StatusList = Annotated[list[_Status], Field(min_length=1)]

Statuses = Annotated[list[int], BeforeValidator(_as_statuses, json_schema_input_type=_Status | _StatusList)]
Codes = Annotated[Any, BeforeValidator(_check_codes)]
HeaderName = Annotated[str, _matching("[A-Za-z0-9_-]+", "a header's name has letters, digits, - and _, then ': '")]
UrlPath = Annotated[str, _matching("/[!-~]*", "a path begins with /, and has only ASCII without spaces")]
HeaderValueOrVariable = Annotated[
    str | dict[str, str], _text_or_variable("[ -~]*", "a header's value is one line of ASCII")
]
KeyOrVariable = Annotated[str | dict[str, str], _text_or_variable("[!-~]+", "a key is ASCII text without a space")]
Copies = Annotated[int | str, _number_or_name("count", 2, MAX_COPIES)]
Padding = Annotated[int | str, _number_or_name("pad_to", 1, MAX_VALUE_BYTES)]
