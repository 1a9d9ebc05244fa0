"""Says in words what a cause is, and when it happens. Each statement rests on requests that were sent."""

from ..cases.models import Clause
from ..judge.problems import field_in_words
from ..judge.symptoms import Basis
from ..results import Tries
from ..search.causes import CIRCUMSTANCES, Cause, Shrinking
from ..search.replay import USUAL_TRIES
from ..support.text import listed, sentence_case, some

_VALUES_SHOWN = 3


def problem(cause: Cause) -> str:
    lead = cause.lead
    if lead.loses_object:
        return "The `horde` object is ignored"
    if not cause.joins_rules:
        return lead.symptom.problem
    lost = dict.fromkeys(f"`{each.symptom.rule}`" for each in cause.diagnoses if each.is_about_options)
    return f"Several rules of the `horde` object are lost ({some(list(lost), _VALUES_SHOWN)})"


def heading(cause: Cause, clause: Clause) -> str:
    """Return one sentence: what is wrong, and on which condition."""
    lead = cause.lead
    sentence = problem(cause)
    if condition := _condition(cause):
        sentence += f", as seen {condition}" if lead.shrinking is Shrinking.NOT_DONE else f" {condition}"
    if lead.tries:
        sentence += f", {_how_often(lead.tries)}"
    elif untested := _untested(cause):
        sentence += f", as seen {untested}"
    says_what_is_due = lead.symptom.is_lost_rule or lead.symptom.basis in (Basis.JOB, Basis.VALID)
    return sentence if says_what_is_due else f'{sentence}, against the rule "{clause.title}"'


def when(cause: Cause) -> str:
    """Return all that is known of when it happens."""
    lead = cause.lead
    condition = sentence_case(_condition(cause))
    if lead.tries:
        return f"{sentence_case(_how_often(lead.tries))} of one request. The condition is not known."
    if lead.shrinking is Shrinking.NOT_DONE:
        return "The condition is not known. It was seen with the request below, and no simpler one could be tried."
    if lead.shrinking is Shrinking.CIRCUMSTANCES:
        return f"{condition}. Without that, the same request was handled rightly."
    if lead.shrinking is Shrinking.REMEMBERED:
        return f"{condition}. That one was handled rightly. From then on, the request below fails by itself too."
    sentence = f"{condition}. Without that, it did not happen." if condition else "It needs no other field."
    if untested := _untested(cause):
        sentence += f" It was seen {untested}, which may matter."
    return sentence


def hint(cause: Cause) -> str:
    """Return the likely reason for the whole cause, or "" if the evidence points to none."""
    lead = cause.lead
    if lead.loses_object:
        return (
            "The front takes `horde: 7`, and serves a request in spite of `max_kudos: 1`. "
            "It does not read the object, or a gateway before it removes fields that it does not know."
        )
    has_rate = lead.tries and lead.tries.sent > USUAL_TRIES
    return "Equal requests get different answers. The likely cause is a replica that differs." if has_rate else ""


def _how_often(tries: Tries) -> str:
    return f"once in {tries.sent} tries" if tries.failed == 1 else f"in {tries.failed} of {tries.sent} tries"


def _condition(cause: Cause) -> str:
    """Return words such as "when the request has `tools`", or "" if it has no condition."""
    parts = [words for name, words in cause.when.items() if name not in CIRCUMSTANCES]
    clauses = [f"the request has {listed(parts)}"] if parts else []
    clauses += _details(cause)
    circumstances = [words for name, words in cause.when.items() if name in CIRCUMSTANCES]
    return " ".join([f"when {listed(clauses)}", *circumstances] if clauses else circumstances)


def _details(cause: Cause) -> list[str]:
    """Name the values that it was seen with, as in "its value is `null` or `0`"."""
    seen = [detail for diagnosis in cause.diagnoses for detail in diagnosis.details]
    clauses = []
    for needed in cause.lead.details:
        alike = dict.fromkeys(each.shown for each in seen if (each.subject, each.kind) == (needed.subject, needed.kind))
        shown = list(alike)[:_VALUES_SHOWN]
        clauses.append(f"{needed.subject} is {'one such as ' if len(alike) > len(shown) else ''}{listed(shown, 'or')}")
    return clauses


def _untested(cause: Cause) -> str:
    """Return what is special about the smallest request and could not be taken out, or "" if nothing is."""
    lead = cause.lead
    symptom, step = lead.symptom, lead.result.step
    if lead.shrinking is not Shrinking.DONE or lead.loses_object or step is None:
        return ""
    special = []
    for name in symptom.own_fields:
        value = lead.parts.get(name)
        if step.may_be_refused and value is not None:  # The value is one that a front need not take.
            special.append(f"with {field_in_words(name, value)}")
        elif symptom.basis in (Basis.JOB, Basis.WORKER) and isinstance(value, list) and len(value) > 1:
            special.append(f"with {len(value)} ids in `{name}`")
    if lead.had_no_worker and symptom.is_lost_rule:
        special.append("when no worker may take the job")
    return listed(special)
