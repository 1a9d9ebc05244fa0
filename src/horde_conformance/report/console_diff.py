"""What the command `diff` prints."""

from collections.abc import Iterator
from itertools import groupby

from ..results import JUDGED, Results, fails
from ..support.text import count, some
from . import headline
from .diff import Change, Diff
from .picture import Picture
from .terminal import Line

_MAX_NAMED = 5
_TONES = {"regressed": "fail", "no longer judged": "inconclusive", "vanished": "warn", "fixed": "pass"}
_LISTED_ONE_BY_ONE = ("regressed", "fixed")


def differences(diff: Diff, verbose: bool) -> Iterator[Line]:
    old, new, changes = diff.old, diff.new, diff.changes
    yield Line(f"Verdict: {_label(old)} -> {_label(new)}")
    for kind, group in groupby(changes, key=lambda change: change.kind):
        its_changes = list(group)
        if verbose or kind in _LISTED_ONE_BY_ONE or len(its_changes) == 1:
            for change in its_changes:
                text = f"{kind:17} {change.id}: {change.old or 'absent'} -> {change.new or 'absent'}"
                yield Line(text, _TONES.get(kind, ""))
        else:
            yield _line_for_all(its_changes, new.run.strict)
    for found in diff.new_bugs:
        yield Line(f"{'new bug':17} {found.bug.clause}: {found.title}", "fail")
    for found in diff.fixed_bugs:
        yield Line(f"{'fixed bug':17} {found.bug.clause}: {found.title}", "pass")
    yield from _remarks(old, new, changes)


def _remarks(old: Results, new: Results, changes: list[Change]) -> Iterator[Line]:
    if not changes:
        judged_any = any(case.status in JUDGED for case in new.cases)
        yield Line("No case changed." if judged_any else "Neither run judged a case, so nothing could be compared.")
    before, now = old.run.harness, new.run.harness
    if before and now and before != now:
        yield Line(f"The harness went from {before} to {now}, so a change may be in the cases, not in the front.")
    for name, results in (("old", old), ("new", new)):
        if results.reason:
            yield Line(f"The {name} run could not judge: {results.reason}", "inconclusive")


def _label(results: Results) -> str:
    return headline.headline(Picture(results)).label


def _line_for_all(changes: list[Change], strict: bool) -> Line:
    """Sum up changes of one kind. If some of the cases fail, those are the ones to name."""
    kind = changes[0].kind
    cases = count(len(changes), "case")
    if failing := [change.id for change in changes if fails(change.new, strict)]:
        return Line(f"{kind:17} {cases}, {len(failing):,} failing: {some(failing, _MAX_NAMED)}", "fail")
    return Line(f"{kind:17} {cases}: {some([change.id for change in changes], _MAX_NAMED)}", _TONES.get(kind, ""))
