"""Groups the failures of a run by their cause, so that one bug is one entry."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace

from ..bugs import check_name
from ..contract.options import default_options
from ..judge.symptoms import Basis
from .causes import ANY_OPTION, CONCURRENCY, HISTORY, Cause, Diagnosis, Shrinking

_MANY_OPTIONS = 3  # A rule that fails beside this many different options is taken to fail beside any.
_MANY_RULES = 3  # This many rules that are lost on the same condition are taken for one bug.


def group(diagnoses: list[Diagnosis]) -> list[Cause]:
    """Return the distinct causes. The best understood diagnosis of each comes first."""
    causes = [Cause([diagnosis]) for diagnosis in sorted(diagnoses, key=_best_understood_first)]
    causes = _merge(causes, lambda cause, other: cause.lead.lost_object_explains(other))
    causes = _merge(causes, _covers)
    causes = _merge(causes, _misses_same_check)
    causes = _merge_failures_beside_any_option(causes)
    causes = _merge(causes, _follows_from_lost_option)
    causes = _merge(causes, _comes_from_shared_state)
    causes = _merge(causes, _has_same_circumstances)
    causes = _merge(causes, _explains_forbidden_job)
    return _merge_rules_lost_together(causes)


def _best_understood_first(diagnosis: Diagnosis) -> tuple[object, ...]:
    # What a case did around a request says more than that the request is unsteady. Either makes a shrunk form doubtful.
    order = [Shrinking.CIRCUMSTANCES, Shrinking.REMEMBERED, Shrinking.UNSTEADY, Shrinking.DONE, Shrinking.NOT_DONE]
    failed_tries = diagnosis.tries.failed if diagnosis.tries else 0
    conditions = len(diagnosis.when) + len(diagnosis.details)
    if diagnosis.had_no_worker:  # That may be one more condition.
        conditions += 1
    other_parts = len(diagnosis.parts.keys() - diagnosis.symptom.own_fields)
    rests_on_its_case = diagnosis.follows_other_steps or diagnosis.symptom.basis in (Basis.CHECK, Basis.WHOLE_RUN)
    rank = order.index(diagnosis.shrinking)
    return not diagnosis.loses_object, rank, -failed_tries, conditions, rests_on_its_case, other_parts


def _merge(causes: list[Cause], includes: Callable[[Cause, Diagnosis], bool]) -> list[Cause]:
    """Merge each cause into another that `includes` it. Later causes go first, so that the better understood remain."""
    remaining = list(causes)
    for cause in reversed(causes):
        others = [other for other in remaining if other is not cause]
        if host := next((other for other in others if includes(other, cause.lead)), None):
            host.diagnoses += cause.diagnoses
            remaining = others
    return remaining


def _covers(cause: Cause, other: Diagnosis) -> bool:
    """Return whether the other has the cause's symptom and its conditions.

    This goes by the names of parts. `Diagnosis.explains` decides whether to shrink at all, so it compares values too.
    """
    lead = cause.lead
    if lead.symptom.identity != other.symptom.identity:
        return False
    if other.shrinking is Shrinking.NOT_DONE:
        return lead.shrinking is not Shrinking.DONE or lead.when.keys() <= other.parts.keys()
    if _depends_on_other_requests(lead) or _depends_on_other_requests(other):  # It can hit any request.
        return _best_understood_first(lead) <= _best_understood_first(other)
    if lead.shrinking is Shrinking.NOT_DONE or (lead.had_no_worker and not other.had_no_worker):
        return False
    # A shrunk request may have parts that `when` does not name: one with a `tool_choice` also has `tools`.
    present_in_other = other.parts if other.shrinking is Shrinking.DONE else other.when
    meets_leads_conditions = lead.when.keys() <= present_in_other.keys()
    has_leads_details = not lead.details or _kinds_of_details(lead) == _kinds_of_details(other)
    return meets_leads_conditions and has_leads_details


def _kinds_of_details(diagnosis: Diagnosis) -> tuple[str, ...]:
    return tuple(sorted(detail.kind for detail in diagnosis.details))


def _misses_same_check(cause: Cause, other: Diagnosis) -> bool:
    """Where only cases say what a clause demands, two failures are one bug if the same field is wrong in both."""
    lead = cause.lead
    is_alike = lead.symptom.basis is other.symptom.basis is Basis.CHECK and lead.symptom.clause == other.symptom.clause
    has_other_symptom = lead.symptom.identity != other.symptom.identity  # Otherwise their conditions have decided.
    return is_alike and has_other_symptom and not _wrong_fields(lead).isdisjoint(_wrong_fields(other))


def _wrong_fields(diagnosis: Diagnosis) -> set[str]:
    unmet = diagnosis.first_seen.finding.unmet
    return {check_name(each.path, each.got).rpartition(".")[2] for each in unmet if each.path != "param"}


def _follows_from_lost_option(cause: Cause, other: Diagnosis) -> bool:
    """A case may need an option to set its scene. If that option is lost, the case fails too, and shows nothing new."""
    lead = cause.lead
    option = f"horde.{lead.symptom.rule}"
    is_loss_of_option = lead.symptom.check == lead.symptom.rule
    stands_by_itself = other.symptom.basis is Basis.JOB or option in other.when or _is_refused_by_front(other)
    if not is_loss_of_option or stands_by_itself or other.symptom.rule == lead.symptom.rule:
        return False
    return {option, *lead.when} <= other.parts.keys()


def _is_refused_by_front(diagnosis: Diagnosis) -> bool:
    is_by_backend = diagnosis.symptom.rule in ("max_context_length", "context_fit")
    return diagnosis.symptom.basis is Basis.REFUSAL and not is_by_backend


def _comes_from_shared_state(cause: Cause, other: Diagnosis) -> bool:
    """State that leaks between requests seldom shows in just one way, so the symptoms are not compared."""
    lead = cause.lead
    if not _depends_on_other_requests(lead):
        return False
    if _depends_on_other_requests(other):
        return _best_understood_first(lead) <= _best_understood_first(other)
    is_stray_job = other.shrinking is Shrinking.NOT_DONE and other.symptom.basis is Basis.JOB and not other.sent_by
    needs_what_is_remembered = lead.shrinking is Shrinking.REMEMBERED and bool(other.when.keys() & lead.parts.keys())
    return is_stray_job or (needs_what_is_remembered and other.is_about_options)


def _has_same_circumstances(cause: Cause, other: Diagnosis) -> bool:
    """A job that is queued again, for example, may lose several options at once."""
    lead = cause.lead
    both_have_circumstances = lead.shrinking is other.shrinking is Shrinking.CIRCUMSTANCES
    return both_have_circumstances and lead.when.keys() == other.when.keys() and other.is_about_options


def _depends_on_other_requests(diagnosis: Diagnosis) -> bool:
    return diagnosis.shrinking is Shrinking.UNSTEADY or not diagnosis.when.keys().isdisjoint((HISTORY, CONCURRENCY))


def _explains_forbidden_job(cause: Cause, other: Diagnosis) -> bool:
    """A job that no case was about shows nothing new if its request has all that a known bug needs."""
    parts = cause.lead.parts.keys()
    is_known = cause.lead.symptom.basis is not Basis.WHOLE_RUN and bool(parts)
    return other.symptom.basis is Basis.WHOLE_RUN and is_known and parts <= other.parts.keys()


def _merge_failures_beside_any_option(causes: list[Cause]) -> list[Cause]:
    def kind(lead: Diagnosis) -> Hashable:
        is_beside_one_option = len(lead.when) == 1 and min(lead.when).startswith("horde.")
        if is_beside_one_option and lead.symptom.basis is not Basis.VALID:
            return lead.symptom.identity, _kinds_of_details(lead)
        return None

    merged = []
    for alike in _sets_of_one_kind(causes, kind):
        if len({tuple(cause.lead.when) for cause in alike}) < _MANY_OPTIONS:
            merged += alike
        else:
            lead, *others = _diagnoses_of(alike)
            merged.append(Cause([replace(lead, when={ANY_OPTION: "any other option"}), *others]))
    return merged


def _merge_rules_lost_together(causes: list[Cause]) -> list[Cause]:
    merged = []
    for alike in _sets_of_one_kind(causes, _condition_of_lost_rule):
        if len({cause.lead.symptom.check for cause in alike}) < _MANY_RULES:
            merged += alike
        else:
            merged.append(Cause(_diagnoses_of(alike), joins_rules=True))
    return merged


def _condition_of_lost_rule(lead: Diagnosis) -> frozenset[str] | None:
    """A front may simply lack several checks. So without a condition, only options that take no effect count."""
    if not (lead.is_about_options and lead.symptom.is_lost_rule) or lead.details or lead.loses_object:
        return None
    is_lost_option = lead.symptom.check in default_options()
    return frozenset(lead.when) if lead.when or is_lost_option else None


def _diagnoses_of(causes: list[Cause]) -> list[Diagnosis]:
    return [diagnosis for cause in causes for diagnosis in cause.diagnoses]


def _sets_of_one_kind(causes: list[Cause], kind: Callable[[Diagnosis], Hashable]) -> list[list[Cause]]:
    """Return the causes in sets, by the kind of their leads. One whose kind is None stays by itself."""
    sets = defaultdict(list)
    for number, cause in enumerate(causes):
        its_kind = kind(cause.lead)
        sets[number if its_kind is None else its_kind].append(cause)
    return list(sets.values())
