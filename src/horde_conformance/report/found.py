"""The bugs that a run's results have, and which of them another run lacks."""

from collections import defaultdict

from ..bugs import Bug, FailedRequest, FoundBug, cases_by_way, check_name, explaining_bug
from ..results import CaseResult, Results, fails


def bugs_in(results: Results, strict: bool) -> list[FoundBug]:
    """Return the bugs of the run's causes, followed by those of the failed cases that have no such cause."""
    found = [FoundBug(cause.bug, cause.failures, cause.heading) for cause in results.causes if cause.bug]
    described = {case_id for each in found for case_id in each.case_ids}
    alike: dict[object, list[CaseResult]] = defaultdict(list)
    for case in results.cases:
        if fails(case.status, strict) and case.id not in described:
            failure = failure_of(case)
            # A failure from before 0.8.0 has no checks, and nothing but its reason tells it from another.
            alike[failure.fails, failure.checks or (case.clause, case.reason)].append(case)
    return found + [_bug_of(cases) for cases in alike.values()]


def failure_of(case: CaseResult) -> FailedRequest:
    """Describe a warning, or a failure from before 0.8.0. Neither was traced to the parts of a request."""
    checks = tuple(check_name(difference.part, difference.got) for difference in case.differences)
    ways = case.fails_as or ("warning" if case.status == "warn" else "wrong-result",)
    return FailedRequest(case=case.id, clause=case.clause, fails=ways[0], checks=checks)


def new_bugs(old: Results, new: Results) -> list[FoundBug]:
    """Return the bugs of `new` that `old` lacks, each with only those failures that no bug of `old` explains."""
    known = [found.bug for found in bugs_in(old, new.run.strict)]
    failing_as_before = _failed_alike_in_old_format(old, new)
    bugs = []
    for found in bugs_in(new, new.run.strict):
        comparable = [failure for failure in found.failures if failure.case not in failing_as_before]
        unexplained = [failure for failure in comparable if not explaining_bug(failure, known)]
        if unexplained:
            bugs.append(found._replace(failures=unexplained))
    return bugs


def _bug_of(cases: list[CaseResult]) -> FoundBug:
    failures = [failure_of(case) for case in cases]
    first = failures[0]
    bug = Bug(
        clause=first.clause, fails=first.fails, checks=first.checks, cases=cases_by_way(failures), example=first.case
    )
    return FoundBug(bug, failures, cases[0].reason)


def _failed_alike_in_old_format(old: Results, new: Results) -> set[str]:
    """Return the cases that fail as before, unless both runs list bugs.

    Results from before 0.8.0 list none. They tell only that a case failed and, from 0.7.0 on, in which ways.
    """
    if any(cause.bug for cause in old.causes) and any(cause.bug for cause in new.causes):
        return set()
    ways_before = {case.id: set(case.fails_as) for case in old.cases if case.status == "fail"}
    failing_again = [case for case in new.cases if case.status == "fail" and case.id in ways_before]
    return {case.id for case in failing_again if not ways_before[case.id] or ways_before[case.id] >= set(case.fails_as)}
