"""Says in words what a cause is, and when it happens. Each statement rests on requests that were sent."""

from collections.abc import Iterator

from ..cases.models import Clause
from ..cases.steps import Step
from ..contract import rules
from ..contract.bodies import differing_keys
from ..judge.problems import field_in_words
from ..judge.symptoms import Basis
from ..results import Tries
from ..search.causes import CIRCUMSTANCES, Cause, Diagnosis, Shrinking
from ..search.replay import USUAL_TRIES
from ..support.text import listed, sentence_case, some

_VALUES_SHOWN = 3


def problem(cause: Cause) -> str:
    lead = cause.lead
    if lead.loses_object:
        return "The `horde` object is ignored"
    ignored = _ignored_keys(cause)
    if len(ignored) > 1 and (cause.joins_rules or lead.shrinking is Shrinking.CIRCUMSTANCES):
        return f"Several options are ignored ({some(ignored, _VALUES_SHOWN)})"
    return lead.symptom.problem


def heading(cause: Cause, clause: Clause) -> str:
    """Return one sentence: what is wrong, and on which condition."""
    lead = cause.lead
    sentence = problem(cause)
    if condition := _condition(cause):
        sentence += f", as seen {condition}" if lead.shrinking is Shrinking.NOT_DONE else f" {condition}"
    if lead.tries:
        sentence += f", {_how_often(lead.tries)}"
    elif untested := _untested(lead):
        sentence += f", as seen {untested}"
    says_what_is_due = lead.symptom.is_lost_rule or lead.symptom.basis in (Basis.JOB, Basis.VALID)
    return sentence if says_what_is_due else f"{sentence} (rule: {clause.title})"


def when_it_happens(cause: Cause) -> str:
    """Return all that is known of when it happens."""
    lead = cause.lead
    condition = sentence_case(_condition(cause))
    if lead.tries:
        return f"{sentence_case(_how_often(lead.tries))} of one request. The condition is not known."
    if lead.shrinking is Shrinking.NOT_DONE:
        return f"{_in_its_case(lead)}. No simpler request could be tried, so the exact condition is not known."
    if lead.shrinking is Shrinking.CIRCUMSTANCES:
        return f"{condition}. Otherwise the same request was handled correctly."
    if lead.shrinking is Shrinking.REMEMBERED:
        return f"{condition}. That one was handled correctly. Ever since, the request below has failed on every try."
    if not condition:
        return f"{_in_its_case(lead)}, on every try. No other field is needed."
    conditions = len(cause.when) + len(lead.details)
    return f"{condition}. {'Otherwise it did not happen' if conditions == 1 else 'Each of these is needed'}."


def hint(cause: Cause) -> str:
    """Return the likely reason for the whole cause, or "" if the evidence points to none."""
    lead = cause.lead
    if lead.loses_object:
        return (
            "Two more requests were sent: the front accepts the invalid `horde: 7`, and ignores `max_kudos: 1`. "
            "It does not read the object, or a gateway before it removes fields that it does not know."
        )
    has_rate = lead.tries and lead.tries.sent > USUAL_TRIES
    return "Equal requests get different answers. Most likely, one replica differs." if has_rate else ""


def _in_its_case(lead: Diagnosis) -> str:
    """Where only a case knows the rule, its name is the best description of the request."""
    is_only_known_to_case = lead.symptom.basis is Basis.CHECK and lead.sent_by
    return f"In the case `{lead.sent_by}`" if is_only_known_to_case else "With the request below"


def _ignored_keys(cause: Cause) -> list[str]:
    symptoms = [each.symptom for each in cause.diagnoses if each.is_about_options and each.symptom.is_lost_rule]
    fields = [name for symptom in symptoms if symptom.rule != rules.ELIGIBLE for name in symptom.own_fields]
    return [f"`{name}`" for name in dict.fromkeys(fields)]


def _how_often(tries: Tries) -> str:
    return f"once in {tries.sent} tries" if tries.is_only_once else f"in {tries.failed} of {tries.sent} tries"


def _condition(cause: Cause) -> str:
    """Return words such as "when the request has `tools`", or "" if it has no condition."""
    parts = [words for name, words in cause.when.items() if name not in CIRCUMSTANCES]
    phrases = [f"the request has {listed(parts)}"] if parts else []
    phrases += _details(cause)
    circumstances = [words for name, words in cause.when.items() if name in CIRCUMSTANCES]
    return " ".join([f"when {listed(phrases)}", *circumstances] if phrases else circumstances)


def _details(cause: Cause) -> list[str]:
    """Name the values that it was seen with, as in "its value is `null` or `0`"."""
    seen = [detail for diagnosis in cause.diagnoses for detail in diagnosis.details]
    phrases = []
    for needed in cause.lead.details:
        alike = dict.fromkeys(each.shown for each in seen if (each.subject, each.kind) == (needed.subject, needed.kind))
        shown = list(alike)[:_VALUES_SHOWN]
        phrases.append(f"{needed.subject} is {'one such as ' if len(alike) > len(shown) else ''}{listed(shown, 'or')}")
    return phrases


def _untested(lead: Diagnosis) -> str:
    """Return what is special about the smallest request and could not be taken out, or "" if nothing is."""
    step = lead.result.step
    if lead.shrinking is not Shrinking.DONE or lead.loses_object or step is None:
        return ""
    special = [*_special_values(lead, step), *_options_left_out(lead, step)]
    if lead.had_no_worker and lead.symptom.is_lost_rule:
        special.append("when no worker may take the job")
    return listed(special)


def _special_values(lead: Diagnosis, step: Step) -> Iterator[str]:
    """Name each value of the rule's own fields that a front need not take, or that lists several workers."""
    is_about_routing = lead.symptom.basis in (Basis.JOB, Basis.WORKER)
    for name in lead.symptom.own_fields:
        value = lead.parts.get(name)
        if step.may_be_refused and value is not None:
            yield f"with {field_in_words(name, value)}"
        elif is_about_routing and isinstance(value, list) and len(value) > 1:
            yield f"with {len(value)} ids in `{name}`"


def _options_left_out(lead: Diagnosis, step: Step) -> list[str]:
    """Name the options that only the control states, if a worker was passed over without them."""
    if lead.symptom.basis is not Basis.WORKER or not step.has_controls:
        return []
    only_in_control = set(differing_keys(step.controls[0], step.body or {})) - lead.parts.keys()
    return [f"without `{name}`" for name in sorted(only_in_control)]
