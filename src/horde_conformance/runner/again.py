"""The command that shows a failure again."""

import re
import shlex

from ..cases.secrets import header_variable
from ..cases.steps import Case
from ..config.settings import Settings, Use, flag, names_with
from ..contract import rules
from ..search.causes import Diagnosis, Shrinking
from .plan import Plan

_DRAWING = ("seed", "examples", "strength")


def command_for(case: Case, diagnosis: Diagnosis | None, plan: Plan, model: str | None) -> str:
    """Return the command that runs the failing case again. Keys come from the environment, as they did before."""
    settings = plan.settings
    if settings.demo_command:
        words = shlex.split(settings.demo_command)
    else:
        words = ["horde-conformance", "run", plan.shown_url]
        if settings.native_url:
            words += ["--native-url", plan.redact.in_path(settings.native_url)]
        if model and not (settings.model or settings.own_workers):  # Another run may pick another model by itself.
            words += ["--model", model]
    words += _changed_options(plan)
    if settings.require_clause:  # It replaces those of the settings file, which -k would leave without a case.
        words += ["--require-clause", case.clause]
    words += _selection(case, diagnosis, plan)
    for clause in settings.skip_clause:  # They decide how the other rules' cases are judged.
        words += ["--skip-clause", clause]
    return " ".join([shlex.join(words), *_header_options(plan)])


def _selection(case: Case, diagnosis: Diagnosis | None, plan: Plan) -> list[str]:
    """Return the flags that select as little as is sure to show the failure."""
    if diagnosis and _may_need_other_cases(diagnosis):
        return _selection_by_clause(plan.settings)
    if case.id in plan.catalogue.cases:
        return ["-k", _keyword_for(case.id)]
    if diagnosis and diagnosis.sent_by:  # It was found in passing, and counts only if its own clause is selected too.
        return ["-k", f"{_keyword_for(diagnosis.sent_by)} or {_keyword_for(diagnosis.symptom.clause)}"]
    return _selection_by_clause(plan.settings)


def _may_need_other_cases(diagnosis: Diagnosis) -> bool:
    """Return whether the failure may show only after other cases, whose requests left something in the front."""
    return diagnosis.shrinking is Shrinking.UNSTEADY or diagnosis.symptom.rule == rules.OWN_REPLY


def _selection_by_clause(settings: Settings) -> list[str]:
    words = ["--guarantees"] if settings.guarantees else []
    for clause in settings.clause:
        words += ["--clause", clause]
    return words


def _is_implied(option: str, settings: Settings) -> bool:
    """Return whether the rest of the command sets this option already."""
    is_demo = bool(settings.demo_command)
    if option == "spend":
        return is_demo or settings.own_workers
    return option == "rate" and is_demo and not settings.rate


def _header_options(plan: Plan) -> list[str]:
    """Return each --header, with the variable that the curl line has for a secret value."""
    settings = plan.settings
    if settings.headers_are_from_file:
        return []
    options = [f'--header {shlex.quote(f"{name}: ")}"${header_variable(name)}"' for name in settings.secret_headers]
    if settings.host:
        options.append(f"--header {shlex.quote(f'Host: {settings.host}')}")
    return options


def _keyword_for(name: str) -> str:
    """A word of -k has no space and no round bracket."""
    return " and ".join(re.findall(r"[^\s()]+", name))


def _changed_options(plan: Plan) -> list[str]:
    """Return the options that decide what is sent, unless they are sure to have these values anyway."""
    settings = plan.settings
    words = []
    for name in names_with(Use.AGAIN):
        value = getattr(settings, name)
        is_default = value == Settings.model_fields[name].default
        # A default that was asked for, such as `--seed 20`, may have replaced another value in the settings file.
        may_override_file = settings.settings_file and name in _DRAWING and name in settings.model_fields_set
        if _is_implied(name, settings) or (is_default and not may_override_file):
            continue
        for item in value if isinstance(value, tuple) else [value]:
            words.append(flag(name))
            if item is not True:
                words.append(str(item).removesuffix(".0") if isinstance(item, float) else str(item))
    return words
