"""What a folder remembers: a later run updates what it judged, and forgets nothing else.

A run's own results stay as they are. What it did not judge goes into `Results.earlier`, as the earlier runs' results
cut down to the cases that still stand.
"""

from collections import Counter
from collections.abc import Callable, Container

from ..results import JUDGED, CaseResult, CauseResult, Change, Comparison, OptionResult, PastRun, Results, Run
from .diff import changes_since, repeats_selection
from .outline import CaseOutline, Outline

MAX_PAST_RUNS = 10

# It takes the id and the suite of a case, and says whether no run with today's suites and settings would judge it.
IsObsolete = Callable[[str, str], bool]


def is_same_front(run: Run, other: Run) -> bool:
    if run.reference and other.reference:
        return True  # The embedded front has a new port each time.
    return run.target == other.target


def cases_to_keep(previous: Outline, results: Results, is_obsolete: IsObsolete) -> list[set[str]]:
    """Return the ids of the cases that still stand after `results`: for `previous`, and for each run before it."""
    if _is_another_demo(previous.run, results.run):
        return []
    known_before = _standing_cases(previous)
    kept = []
    for earlier in (previous, *previous.earlier):
        standing = [case for case in earlier.cases if known_before[case.id] is case]
        kept.append(_ids_to_keep(standing, earlier, results, is_obsolete))
    return kept


def remember(previous: Outline, results: Results, earlier: list[Results]) -> None:
    """Add to `results` the `earlier` results that still stand, and what has changed since `previous`."""
    kept_cases = [case for run in earlier for case in run.cases]
    results.earlier = earlier
    results.history = {case.id: case.status for case in kept_cases if case.status in JUDGED}
    results.past_runs = [_past_run(previous), *previous.past_runs][:MAX_PAST_RUNS]
    if not _is_another_demo(previous.run, results.run):
        results.unjudged = _still_unjudged(previous, results)

    old_statuses = {case_id: case.status for case_id, case in _standing_cases(previous).items()}
    changes = changes_since(old_statuses, previous, results, left_out={case.id for case in kept_cases})
    results.previous = Comparison(
        started=previous.run.started,
        harness=previous.run.harness,
        changes=[change for change in changes if _is_news(change, results)],
    )


def only_cases(results: Results, case_ids: Container[str]) -> Results:
    """Return these cases of a run, with their clauses, causes and exchanges, and nothing else of it."""
    new_indexes: dict[int, int] = {}  # By each kept exchange's index in `results`.

    def renumbered(case: CaseResult) -> CaseResult:
        sent = []
        for each in case.sent:
            new_index = new_indexes.setdefault(each.exchange, len(new_indexes))
            sent.append(each.model_copy(update={"exchange": new_index}))
        return case.model_copy(update={"sent": sent})

    cases = [renumbered(case) for case in results.cases if case.id in case_ids]
    causes = [_only_cases_of(cause, case_ids) for cause in results.causes]
    causes = [cause for cause in causes if cause.cases]
    for cause in causes:
        if cause.evidence:
            cause.evidence = renumbered(cause.evidence)
    clause_ids = {case.clause for case in cases} | {cause.clause for cause in causes}
    return Results(
        verdict=results.verdict,
        run=results.run.model_copy(update={"ended_at": None}),
        clauses=[clause for clause in results.all_clauses if clause.id in clause_ids],
        options=[_only_evidence_of(option, case_ids) for option in results.options],
        not_selected=results.not_selected,
        causes=causes,
        cases=cases,
        exchanges=[results.exchanges[index] for index in new_indexes],
    )


def _only_cases_of(cause: CauseResult, case_ids: Container[str]) -> CauseResult:
    """Return a copy of the cause with only these cases. Its smallest request goes if that is another case's."""
    kept = cause.model_copy(update={"cases": [case_id for case_id in cause.cases if case_id in case_ids]})
    if cause.evidence and cause.evidence.id in case_ids:
        return kept
    # A later run has judged the case that gave that request, which may well pass now.
    return kept.model_copy(update={"evidence": None, "request": None, "shrunk": False, "command": ""})


def _standing_cases(results: Outline) -> dict[str, CaseOutline]:
    """Return the result that stands for each case."""
    standing = {case.id: case for case in results.cases}
    for earlier in results.earlier:  # A case is kept there only because the later run did not replace it.
        standing |= {case.id: case for case in earlier.cases}
    return standing


def _ids_to_keep(standing: list[CaseOutline], earlier: Outline, results: Results, is_obsolete: IsObsolete) -> set[str]:
    """Return which of the standing cases of the run `earlier` still stand after `results`."""
    new_cases = {case.id: case for case in results.cases}
    may_drop_obsolete = results.complete
    kept = []
    for case in standing:
        new_case = new_cases.get(case.id)
        if new_case and _replaces(new_case, results.run, case, earlier.run):
            continue
        if not (may_drop_obsolete and is_obsolete(case.id, case.suite)):
            kept.append(case)

    # An unplanned result has no case of its own to run again, and any request of its run may have shown it.
    some_were_not_judged_again = any(case.status in JUDGED and not case.is_unplanned for case in kept)
    if repeats_selection(earlier, results) and not some_were_not_judged_again:
        kept = [case for case in kept if not case.is_unplanned]
    return {case.id for case in kept}


def _replaces(new_case: CaseResult, new_run: Run, old_case: CaseOutline, old_run: Run) -> bool:
    if old_case.status not in JUDGED:
        return True
    if new_case.status not in JUDGED:
        return False
    passes_now = old_case.status == "fail" and new_case.status != "fail"
    return not (passes_now and _may_have_missed_failure(new_case, new_run, old_case, old_run))


def _may_have_missed_failure(new_case: CaseResult, new_run: Run, old_case: CaseOutline, old_run: Run) -> bool:
    """The harness makes up the requests of some cases, and with other settings it may not send the one that failed."""
    if new_case.explored and old_case.explored:  # With any seed, exploring covers every combination of its strength.
        return new_case.explored.strength < old_case.explored.strength
    is_generated = old_case.seed is not None
    return is_generated and (new_run.seed != old_run.seed or new_run.examples < old_run.examples)


def _still_unjudged(previous: Outline, results: Results) -> list[str]:
    """Return the cases that were inconclusive when last tried, and that this run left out or lacked a flag for."""
    inconclusive = [*previous.unjudged, *(case.id for case in previous.cases if case.status == "inconclusive")]
    tried = {case.id for case in results.cases if case.status != "skip" or not case.needs}
    kept = {case.id for earlier in results.earlier for case in earlier.cases}
    still_exist = {*kept, *results.not_selected, *(case.id for case in results.cases)}
    return [case_id for case_id in inconclusive if case_id in still_exist and case_id not in tried]


def _is_news(change: Change, results: Results) -> bool:
    if change.kind == "fixed":
        failure_still_stands = change.id in results.history  # The case passed, but with weaker settings.
        return not failure_still_stands
    return change.kind == "new" or change.old in JUDGED or change.new in JUDGED


def _is_another_demo(previous: Run, run: Run) -> bool:
    """Return whether `run` is a demo that starts afresh: it has other faults, and no flag such as -k narrows it."""
    return previous.reference != run.reference and not run.narrowed


def _only_evidence_of(option: OptionResult, case_ids: Container[str]) -> OptionResult:
    shapes = {name: shown for name, shown in option.shapes.items() if shown.case in case_ids}
    beside = {name: shown for name, shown in option.beside.items() if shown.case in case_ids}
    return option.model_copy(update={"shapes": shapes, "beside": beside})


def _past_run(results: Outline) -> PastRun:
    return PastRun(
        started=results.run.started,
        harness=results.run.harness,
        verdict=results.verdict,
        reason=results.reason,
        selection=results.run.selection,
        is_narrowed=results.run.narrowed,
        counts=dict(Counter(case.status for case in results.cases)),
    )
