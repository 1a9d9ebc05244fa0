"""Turns the causes of a run's failures into the records of `results.json`."""

import json
import re
import shlex

from ..cases.overlay import Json
from ..cases.secrets import header_variable
from ..cases.steps import Case
from ..config.settings import Settings, flag
from ..judge.body import parse_json
from ..judge.causes import Cause, Diagnosis, Shrinking
from ..judge.symptoms import body_of
from ..model import rules
from ..plan import Plan
from ..results import CauseResult
from ..text import listed, some
from .record import MAX_DOCUMENT, MAX_REASON, Recorder

_MANY_PARTS = 5
_OPTIONS_TO_REPEAT = (
    *("config", "profile", "suite", "own_workers", "spend", "heavy", "model", "without_option", "deployment"),
    *("seed", "examples", "strength", "allow_http", "max_jobs", "ca_bundle", "client_cert", "client_key"),
    *("rate", "timeout", "concurrency"),
)


def record_cause(cause: Cause, cases: dict[str, Case], plan: Plan, recorder: Recorder) -> CauseResult:
    lead = cause.lead
    clause = plan.catalogue.clauses[lead.symptom.clause]
    case = cases[lead.case_id]
    return CauseResult(
        clause=recorder.own_text(clause.id),
        when=[recorder.own_text(name) for name in sorted(cause.when)],
        cases=cause.case_ids,
        request=_masked_request(lead, recorder),
        summary=recorder.text(_summary(cause), MAX_REASON),
        heading=recorder.text(_heading(cause), MAX_REASON),
        seen=recorder.text(lead.symptom.evidence),
        conditions=[recorder.own_text(cause.when[name]) for name in sorted(cause.when)],
        shrunk=lead.shrinking is Shrinking.DONE,
        evidence=recorder.case(case, clause, lead.result, lead),
        command=recorder.own_text(_command(lead, case.clause, plan), MAX_DOCUMENT),
    )


def _heading(cause: Cause) -> str:
    """Return one sentence: what is wrong, and on which condition."""
    lead = cause.lead
    sentence = lead.symptom.problem
    if cause.when:
        link = ", as seen when" if lead.shrinking is Shrinking.NOT_DONE else " when"
        sentence += f"{link} the request has {listed(list(cause.when.values()))}"
    if lead.details:
        sentence += f", though only with {' and '.join(sorted(lead.details))}"
    if lead.shrinking is Shrinking.UNSTEADY:
        sentence += " on some tries"
    return sentence


def _summary(cause: Cause) -> str:
    """Return the heading, what was seen, and which other clauses it breaks."""
    lead = cause.lead
    sentence = _heading(cause)
    if lead.shrinking is Shrinking.NOT_DONE and len(lead.parts) >= _MANY_PARTS:
        sentence += ", in a request that could not be shrunk"
    if lead.symptom.evidence.lower() not in sentence.lower():
        sentence += f": {lead.symptom.evidence}"
    if other_clauses := cause.clauses[1:]:
        sentence = f"{sentence.rstrip('.')}. It breaks {some(other_clauses, 4)} too"
    return sentence


def _masked_request(diagnosis: Diagnosis, recorder: Recorder) -> Json | None:
    """Return the body without any job guard. Return None if it is no JSON object, or is huge."""
    step, observation = diagnosis.result.step, diagnosis.result.observation
    body = body_of(step) if step else observation and observation.request
    masked = parse_json(recorder.own_text(json.dumps(body), MAX_DOCUMENT))
    if not isinstance(masked, dict):
        return None
    try:
        json.dumps(masked, ensure_ascii=False, allow_nan=False).encode()
    except ValueError:  # A lone surrogate or NaN, which no results file can hold.
        return None
    return masked


def _command(diagnosis: Diagnosis, clause: str, plan: Plan) -> str:
    """Return the command that runs the failing case again. Keys come from the environment, as they did before."""
    settings = plan.settings
    if settings.demo_command:
        words = shlex.split(settings.demo_command)
    else:
        words = ["horde-conformance", "run", plan.shown_url]
        if settings.native_url:
            words += ["--native-url", plan.redact.in_path(settings.native_url)]
    words += _changed_options(plan)
    if settings.require_clause:  # It replaces those of the settings file, which -k would leave without a case.
        words += ["--require-clause", clause]
    words += _selection(diagnosis, plan)
    return " ".join([shlex.join(words), *_header_options(plan)])


def _selection(diagnosis: Diagnosis, plan: Plan) -> list[str]:
    """Return the flags that select as little as is sure to show the failure."""
    may_need_other_cases = diagnosis.shrinking is Shrinking.UNSTEADY or diagnosis.symptom.rule == rules.OWN_REPLY
    if may_need_other_cases:  # Their requests may have left something behind in the front.
        return _selection_by_clause(plan.settings)
    if diagnosis.case_id in plan.catalogue.cases:
        return ["-k", _keyword_for(diagnosis.case_id)]
    if diagnosis.sent_by:  # It was found in passing, and counts only if its own clause is selected too.
        return ["-k", f"{_keyword_for(diagnosis.sent_by)} or {_keyword_for(diagnosis.symptom.clause)}"]
    return _selection_by_clause(plan.settings)


def _selection_by_clause(settings: Settings) -> list[str]:
    words = ["--guarantees"] if settings.guarantees else []
    for clause in settings.clause:
        words += ["--clause", clause]
    for clause in settings.skip_clause:
        words += ["--skip-clause", clause]
    return words


def _is_implied(option: str, settings: Settings) -> bool:
    """Return whether the rest of the command sets this option already."""
    is_demo = bool(settings.demo_command)
    if option == "spend":
        return is_demo or settings.own_workers
    return option == "rate" and is_demo and not settings.rate


def _header_options(plan: Plan) -> list[str]:
    """Return each --header, with the variable that the curl line has for its value. A settings file may hold them."""
    if plan.settings.settings_file:
        return []
    return [f'--header {shlex.quote(f"{name}: ")}"${header_variable(name)}"' for name in plan.settings.headers]


def _keyword_for(name: str) -> str:
    """A word of -k has no space and no round bracket."""
    return " and ".join(re.findall(r"[^\s()]+", name))


def _changed_options(plan: Plan) -> list[str]:
    """Return the options that decide what is sent, where they are not at their defaults."""
    settings = plan.settings
    words = []
    for name in _OPTIONS_TO_REPEAT:
        value = getattr(settings, name)
        if _is_implied(name, settings) or value == Settings.model_fields[name].default:
            continue
        for item in value if isinstance(value, tuple) else [value]:
            words.append(flag(name))
            if item is not True:
                words.append(str(item).removesuffix(".0") if isinstance(item, float) else str(item))
    return words
