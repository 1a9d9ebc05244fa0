"""What a run will do, settled before anything is sent. The command, pytest and the API all begin here."""

import shlex
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from .cases.listing import flags_for
from .cases.loader import Catalogue
from .cases.models import Need
from .cases.secrets import CaseSecret, secrets_in
from .cases.select import clause_ids, select, split_names
from .cases.steps import Case
from .cases.suites import DEFAULT
from .cases.vocabulary import is_contract_word
from .config.settings import Settings
from .errors import UsageError
from .net.transport import proxy_credentials
from .redaction import Redactor
from .results import RESULTS_FILE, fails, read_results
from .text import count, some

MAX_JOBS = 30  # The default; with own workers, the margin over what the cases need.


@dataclass(frozen=True)
class Plan:
    settings: Settings
    catalogue: Catalogue
    clauses: list[str]  # Those that --guarantees, --clause and --skip-clause leave.
    cases: list[Case]
    flags: tuple[str, ...]  # Those that narrow the selection.
    redact: Redactor

    def only(self, ids: Container[str], because: str) -> Self:
        cases = [case for case in self.cases if case.id in ids]
        return replace(self, cases=cases, flags=(*self.flags, because)) if len(cases) < len(self.cases) else self

    @cached_property
    def required_clauses(self) -> dict[str, str]:
        """The clauses that must have at least one judged case, each with the flag that requires it."""
        required = dict.fromkeys(clause_ids(self.catalogue, self.settings.require_clause), "--require-clause")
        if self.settings.guarantees:
            required |= {clause: "--guarantees" for clause in self.catalogue.guarantees if clause in self.clauses}
        return required

    def decides(self, clause: str) -> bool:
        """Whether `clause` is in the selection, so that a violation of it decides the exit code.

        A team's clause that has only `never_served` has no case to be selected by.
        """
        if any(case.clause == clause for case in self.cases):
            return True
        is_user_defined = self.catalogue.suite_of[clause] not in self.catalogue.suites
        has_cases = clause in self.catalogue.clauses_with_cases
        return is_user_defined and not has_cases and clause in self.clauses and not self.settings.keyword.strip()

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

    def why_skipped(self, case: Case) -> str:
        """Why these settings keep `case` from being sent; empty if they do not."""
        if case.skip:
            return case.skip
        if missing := case.needs - self.granted:
            return f"needs {flags_for(missing)}"
        if case.generator and not self.settings.examples:
            return "generated cases are off (--examples 0)"
        return ""

    @cached_property
    def runnable(self) -> list[Case]:
        return [case for case in self.cases if not self.why_skipped(case)]

    @cached_property
    def case_secrets(self) -> list[tuple[Case, CaseSecret]]:
        return [(case, secret) for case in self.runnable for secret in secrets_in(case)]

    @property
    def shown_url(self) -> str:
        """The front's URL, as it may be written down."""
        return self.redact.in_path(self.settings.url)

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
        return self.redact.own_text("; ".join(ways))


def plan(settings: Settings) -> Plan:
    numbers = {name: int(value) for name, _, value in (each.partition("=") for each in settings.deployment)}
    values = [*settings.headers.values(), *settings.header_secrets, *proxy_credentials()]
    redact = Redactor(values, settings.secret_keys, is_contract_word)
    catalogue = Catalogue(
        settings.suite or [DEFAULT], tuple(split_names(settings.without_option)), numbers, redact.own_text
    )
    clauses = _chosen_clauses(settings, catalogue)
    cases = select(catalogue, set(clauses), settings.keyword)
    whole = Plan(settings, catalogue, clauses, cases, tuple(_narrowing_flags(settings)), redact)
    return whole.only(_last_failed(whole), "--last-failed") if settings.last_failed else whole


def check_selection(plan: Plan) -> None:
    settings = plan.settings
    required = plan.required_clauses  # Raises for an unknown clause, whatever is selected.
    if not plan.cases:
        only_options = "" if plan.catalogue.cases else "; add --suite builtin:adr"
        raise UsageError(f"nothing selected: no case matches the filters{only_options}")
    if settings.keyword or settings.last_failed:  # Those are for looking into one failure.
        return
    selected = {case.clause for case in plan.cases}
    for clause, flag in required.items():
        if clause in selected:
            continue
        if flag == "--guarantees":
            raise UsageError(f"--guarantees: no case of {clause} is selected; add --suite builtin:adr")
        raise UsageError(f"--require-clause {clause}: no case of that clause is selected")


def _chosen_clauses(settings: Settings, catalogue: Catalogue) -> list[str]:
    wanted = clause_ids(catalogue, settings.clause)
    if settings.guarantees:
        wanted += catalogue.guarantees
    skipped = clause_ids(catalogue, settings.skip_clause)
    return [clause for clause in catalogue.clauses if (clause in wanted or not wanted) and clause not in skipped]


def _narrowing_flags(settings: Settings) -> Iterator[str]:
    if settings.guarantees:
        yield "--guarantees"
    yield from (f"--clause {value}" for value in settings.clause)
    yield from (f"--skip-clause {value}" for value in settings.skip_clause)
    if settings.keyword.strip():
        yield f"-k {shlex.quote(settings.keyword)}"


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
    without_cases = plan.catalogue.clauses.keys() - plan.catalogue.clauses_with_cases
    if any(plan.decides(clause) for clause in clauses & without_cases):
        return {case.id for case in plan.cases}  # Its clause has only `never_served`, which any case may break.
    return ids | {case.id for case in plan.cases if case.clause in clauses}
