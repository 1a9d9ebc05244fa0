"""What a run will do, settled before anything is sent. The command, pytest and the API all begin here."""

import shlex
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from .cases.loader import Catalogue
from .cases.models import Need
from .cases.secrets import CaseSecret, secrets_in
from .cases.select import check_clauses, select
from .cases.steps import Case
from .cases.suites import DEFAULT
from .cases.vocabulary import is_contract_word
from .errors import UsageError
from .net.transport import proxy_credentials
from .redaction import Redactor
from .results import RESULTS_FILE, fails, read_results
from .settings import Settings, flag
from .text import count, some

MAX_JOBS = 30  # The default; with own workers, the margin over what the cases need.


@dataclass(frozen=True)
class Plan:
    settings: Settings
    catalogue: Catalogue
    cases: list[Case]
    flags: tuple[str, ...]  # Those that narrow the selection.
    redact: Redactor

    def only(self, ids: Container[str], because: str) -> Self:
        cases = [case for case in self.cases if case.id in ids]
        return replace(self, cases=cases, flags=(*self.flags, because)) if len(cases) < len(self.cases) else self

    @cached_property
    def granted(self) -> frozenset[Need]:
        given = self.settings
        needs: dict[Need, object] = {
            "native": given.native_url,
            "spend": given.spend or given.own_workers,
            "own-workers": given.own_workers,
            "heavy": given.heavy,
            "spare-jobs": True,  # The schedule sees to that.
        }
        return frozenset(filter(needs.get, needs))

    @cached_property
    def case_secrets(self) -> list[tuple[Case, CaseSecret]]:
        """Those of the cases that will be sent."""
        runnable = (case for case in self.cases if not case.skip and case.needs <= self.granted)
        return [(case, secret) for case in runnable for secret in secrets_in(case)]

    @property
    def shown_url(self) -> str:
        """The front's URL, as it may be written down."""
        return self.redact.in_path(self.settings.url + "/")[:-1]

    @property
    def max_jobs(self) -> int:
        needed = sum(case.jobs for case in self.cases) if self.settings.own_workers else 0
        return MAX_JOBS + needed if self.settings.max_jobs is None else self.settings.max_jobs

    @cached_property
    def left_out(self) -> list[Case]:
        chosen = {case.id for case in self.cases}
        return [case for name, case in self.catalogue.cases.items() if name not in chosen]

    @property
    def selection(self) -> str:
        """How the run falls short of the bundled suite, and by which flags; empty if it does not."""
        ways = []
        if self.left_out:
            ways.append(
                f"{' '.join(self.flags)} selected {len(self.cases):,} of {count(len(self.catalogue.cases), 'case')}"
            )
        if DEFAULT not in self.catalogue.whole_suites:
            ways.append(f"--suite {some(self.settings.suite, 3)} ran in place of {DEFAULT}")
        if not self.settings.examples and any(case.generator for case in self.cases):
            ways.append("--examples 0 turned the generated cases off")
        return self.redact.own("; ".join(ways))


def plan(settings: Settings) -> Plan:
    numbers = {name: int(value) for name, _, value in (each.partition("=") for each in settings.deployment)}
    redact = Redactor([*settings.headers.values(), *proxy_credentials()], settings.credentials, is_contract_word)
    catalogue = Catalogue(settings.suite or [DEFAULT], settings.without_option, numbers, redact.own)
    check_clauses(catalogue, settings.require_clause)
    flags = [f"{flag(name)} {value}" for name in ("clause", "skip_clause") for value in getattr(settings, name)]
    flags += [f"-k {shlex.quote(settings.keyword)}"] * bool(settings.keyword.strip())
    whole = Plan(
        settings,
        catalogue,
        select(catalogue, settings.clause, settings.skip_clause, settings.keyword),
        tuple(flags),
        redact,
    )
    return whole.only(_last_failed(whole), "--last-failed") if settings.last_failed else whole


def check_selection(plan: Plan) -> None:
    if not plan.cases:
        only_options = "" if plan.catalogue.cases else "; add --suite builtin:adr"
        raise UsageError(f"nothing selected: no case matches the filters{only_options}")
    for clause in {*plan.settings.require_clause} - {case.clause for case in plan.cases}:
        if not (plan.settings.keyword or plan.settings.last_failed):  # Those are for looking into one failure.
            raise UsageError(f"--require-clause {clause}: no case of that clause is selected")


def _last_failed(plan: Plan) -> set[str]:
    assert plan.settings.out is not None
    if not (path := plan.settings.out / RESULTS_FILE).exists():
        raise UsageError(f"--last-failed: there is no {path}; run without it first")
    last = read_results(path)
    statuses = last.history | {case.id: case.status for case in last.cases if case.status != "skip"}
    bad = [case for case, status in statuses.items() if status == "inconclusive" or fails(status, plan.settings.strict)]
    if not (ids := {*last.unjudged, *bad}):
        raise UsageError(f"--last-failed: nothing failed or was inconclusive in {path}")
    # A result that no written case stands for is looked into through its clause.
    clauses = {case.partition("[")[0] for case in ids - plan.catalogue.cases.keys()}
    return ids | {case.id for case in plan.cases if case.clause in clauses}
