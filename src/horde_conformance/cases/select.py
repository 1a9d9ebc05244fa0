"""Choosing cases by clause and by keyword."""

import ast
import re
from collections.abc import Callable, Container, Sequence

from ..errors import UsageError
from ..support.text import unknown
from .loader import Catalogue
from .steps import Case
from .suites import bundled_folders, bundled_manifest

_Matcher = Callable[[str], bool]


def split_names(arguments: Sequence[str], known: Container[str] = ()) -> list[str]:
    """Return the names in a flag's arguments, each of which is one name or several with commas between them.

    A `known` name may have a comma itself, and is not split.
    """
    names = []
    for argument in arguments:
        parts = [part.strip() for part in argument.split(",") if part.strip()]
        if argument in known or not parts:
            names.append(argument)
        else:
            names.extend(parts)
    return names


def clause_ids(catalogue: Catalogue, arguments: Sequence[str]) -> list[str]:
    """Return the clauses that a flag's arguments name. Raise UsageError for one that does not exist."""
    ids = split_names(arguments, catalogue.clauses)
    for clause in ids:
        if clause not in catalogue.clauses:
            raise UsageError(_why_unknown(clause, catalogue))
    return ids


def _why_unknown(clause: str, catalogue: Catalogue) -> str:
    for suite in bundled_folders():
        if any(each.id == clause for each in bundled_manifest(suite).clauses):
            return f"the rule {clause!r} is in {suite}, which is not loaded; add --suite {suite}"
    return unknown("rule", clause, catalogue.clauses)


def select(catalogue: Catalogue, clauses: Container[str], keyword: str = "") -> list[Case]:
    """Return the cases of these clauses whose id, clause or file name matches the `-k` expression, if there is one."""
    cases = [case for case in catalogue.cases.values() if case.clause in clauses]
    if not keyword.strip():
        return cases
    matches = _parse_keyword(keyword)
    return [case for case in cases if matches(f"{case.id} {case.clause} {case.path.name}".lower())]


def _parse_keyword(expression: str) -> _Matcher:
    """Return a test of lower-case text for an expression in pytest's -k grammar: words, `and`, `or`, `not`, brackets.

    pytest's own parser is private, so the words are quoted and the result is parsed as Python.
    """
    quoted = re.sub(r"[^\s()]+", _quote_word, expression)
    one_line = " ".join(quoted.split())
    try:
        return _matcher_for(ast.parse(one_line, mode="eval").body)
    except (SyntaxError, RecursionError):
        raise UsageError(f"-k: cannot read {expression!r}; join words with and, or, not and brackets") from None


def _quote_word(match: re.Match[str]) -> str:
    word = match[0]
    if word in ("and", "or", "not"):
        return word
    return f"({word.lower()!r})"  # Without the brackets, Python would join two words in a row into one string.


def _matcher_for(node: ast.expr) -> _Matcher:
    match node:
        case ast.Constant(value=str(word)):
            return lambda text: word in text
        case ast.UnaryOp(operand=operand):
            negated = _matcher_for(operand)
            return lambda text: not negated(text)
        case ast.BoolOp(op=operator, values=operands):
            combine = all if isinstance(operator, ast.And) else any
            matchers = [_matcher_for(operand) for operand in operands]
            return lambda text: combine(matches(text) for matches in matchers)
    raise SyntaxError
