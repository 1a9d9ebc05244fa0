"""Choosing cases by clause and by keyword."""

import ast
import re
from collections.abc import Callable, Container, Sequence

from ..errors import UsageError
from ..text import unknown
from .loader import Catalogue
from .steps import Case


def split_names(given: Sequence[str], known: Container[str] = ()) -> list[str]:
    """Each of `given` is one name, or several with commas between them. A `known` name may have a comma itself."""
    names = []
    for text in given:
        parts = [part.strip() for part in text.split(",") if part.strip()]
        names += [text] if text in known or not parts else parts
    return names


def clause_ids(catalogue: Catalogue, given: Sequence[str]) -> list[str]:
    """The clauses that an option names. Raises UsageError for one that does not exist."""
    ids = split_names(given, catalogue.clauses)
    for clause in ids:
        if clause not in catalogue.clauses:
            raise UsageError(unknown("clause", clause, catalogue.clauses))
    return ids


def select(catalogue: Catalogue, clauses: Container[str], keyword: str = "") -> list[Case]:
    cases = [case for case in catalogue.cases.values() if case.clause in clauses]
    if keyword.strip():
        matches = _matcher(keyword)
        return [case for case in cases if matches(f"{case.id} {case.clause} {case.path.name}".lower())]
    return cases


def _matcher(expression: str) -> Callable[[str], bool]:
    """pytest's -k grammar: words, `and`, `or`, `not` and brackets. pytest's own parser is private."""
    quoted = re.sub(r"[^\s()]+", lambda w: w[0] if w[0] in ("and", "or", "not") else f"({w[0].lower()!r})", expression)

    def build(node: ast.expr) -> Callable[[str], bool]:
        match node:
            case ast.Constant(value=str(word)):
                return lambda text: word in text
            case ast.UnaryOp(operand=operand):
                inner = build(operand)
                return lambda text: not inner(text)
            case ast.BoolOp(op=operator, values=values):
                combine, parts = all if isinstance(operator, ast.And) else any, [build(value) for value in values]
                return lambda text: combine(part(text) for part in parts)
        raise SyntaxError

    try:
        return build(ast.parse(" ".join(quoted.split()), mode="eval").body)
    except (SyntaxError, RecursionError):
        raise UsageError(f"-k: cannot read {expression!r}; join words with and, or, not and brackets") from None
