"""What a run will do, settled before anything is sent. The command, pytest and the API all begin here."""

import shlex
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Self

from ..bugs import Bug
from ..cases.loader import Catalogue
from ..cases.models import Need
from ..cases.needs import flags_for
from ..cases.secrets import secrets_in
from ..cases.select import clause_ids, select, split_names
from ..cases.steps import Case
from ..cases.suites import DEFAULT, bundled_folders, bundled_manifest
from ..config.settings import Settings
from ..contract.vocabulary import is_contract_word
from ..front.transport import proxy_credentials
from ..judge.exceptions import NeedsFlags, NotApplicable, Skip
from ..results import MORE_EXAMPLES, SuiteResult
from ..search.planning import clauses_explored_with_workers, jobs_for_own_workers, uses_seed
from ..support.redaction import Redactor
from ..support.text import count, some
from .last_failed import LastRun

MAX_JOBS = 30  # The default of --max-jobs. With own workers, the default is this plus what the cases need.


@dataclass(frozen=True)
class Plan:
    """The settings of a run, the suites that they load, and the cases that they select."""

    settings: Settings
    catalogue: Catalogue
    clauses: list[str]  # Those that --guarantees, --clause and --skip-clause leave.
    cases: list[Case]
    flags: tuple[str, ...]  # The flags that narrowed the selection, in words for the reports, such as "-k only".
    redact: Redactor
    required_cases: frozenset[str] = frozenset()  # The ids of those that --last-failed must judge again.
    example_cases: frozenset[str] = frozenset()  # The ids of those that a baseline's entries have as `example`.
    reproductions: tuple[Case, ...] = ()  # Of known bugs. They are sent after the cases.
    never_send: frozenset[str] = frozenset()  # The ids of those that must not be sent, even as an `example`.

    def only(self, ids: Container[str], because: str) -> Self:
        """Return this plan with only the cases in `ids`. If that drops any, `because` is recorded among the flags."""
        cases = [case for case in self.cases if case.id in ids]
        if len(cases) == len(self.cases):
            return self
        return replace(self, cases=cases, flags=(*self.flags, because))

    def with_example_cases(self, ids: Iterable[str]) -> Self:
        """Return this plan with these cases too, as far as their clauses are selected and they can be sent."""
        clauses = {case.clause for case in self.cases}
        allowed = self.catalogue.cases.keys() - self.never_send
        examples = [self.catalogue.cases[case_id] for case_id in ids if case_id in allowed]
        added = [case for case in examples if case.clause in clauses and not self.skip_of(case)]
        chosen = {case.id for case in (*self.cases, *added)}
        cases = [case for case in self.catalogue.cases.values() if case.id in chosen]
        return replace(self, cases=cases, example_cases=frozenset(case.id for case in added))

    def with_reproduction_of(self, bug: Bug) -> Self:
        """Return this plan with the bug's own case, if it has one, the run could meet the bug, and it can be sent."""
        has_it_already = any(case.id == bug.reproduction_id for case in self.reproductions)
        its_cases = set(chain.from_iterable(bug.named_cases.values()))
        could_meet_it = any(case.clause == bug.clause or case.id in its_cases for case in self.cases)
        if not bug.reproduction or has_it_already or not could_meet_it:
            return self
        case = replace(self.catalogue.case_from(bug.reproduction), id=bug.reproduction_id, is_reproduction=True)
        has_its_keys = all(secret.variable in self.settings.keys for secret in secrets_in(case))
        if uses_seed(case) or self.skip_of(case) or not has_its_keys:
            return self
        return replace(self, reproductions=(*self.reproductions, case))

    @cached_property
    def required_clauses(self) -> dict[str, str]:
        """The clauses that need a case which could have shown them broken, each with the flag that requires it."""
        required: dict[str, str] = {}
        if self.settings.guarantees:
            required |= {clause: "--guarantees" for clause in self.catalogue.guarantees if clause in self.clauses}
        return required | dict.fromkeys(clause_ids(self.catalogue, self.settings.require_clause), "--require-clause")

    @cached_property
    def skipped_clauses(self) -> frozenset[str]:
        """The clauses of --skip-clause. The front need not follow them: a team may have its own in their place."""
        return frozenset(clause_ids(self.catalogue, self.settings.skip_clause))

    def decides(self, clause: str) -> bool:
        """Return whether `clause` is in the selection, so that a violation of it decides the exit code.

        A clause is in it if one of its cases is. A team's clause may have no cases, but only `never_served`. Such a
        clause is in the selection unless a flag leaves it out, as any -k does.
        """
        if any(case.clause == clause for case in self.cases):
            return True
        has_cases = clause in self.catalogue.clauses_with_cases
        if has_cases or self.catalogue.is_bundled(clause):
            return False
        return clause in self.clauses and not self.settings.keyword.strip()

    @cached_property
    def granted(self) -> frozenset[Need]:
        """The needs of cases that these settings meet."""
        settings = self.settings
        needs: set[Need] = {"spare-jobs", "unexplored"}  # These two depend on the other cases, and on no setting.
        if settings.native_url or settings.own_workers:
            needs.add("native")
        if settings.spend or settings.own_workers:
            needs.add("spend")
        if settings.own_workers:
            needs.add("own-workers")
        if settings.heavy:
            needs.add("heavy")
        return frozenset(needs)

    def skip_of(self, case: Case) -> Skip | None:
        """Return why these settings keep `case` from being sent, or None if they do not."""
        if case.skip:
            return Skip(case.skip) if case.applies else NotApplicable(case.skip)
        if missing := case.needs - self.granted:
            return NeedsFlags(*flags_for(missing))
        if self.settings.max_rate and case.has_simultaneous_requests:
            return Skip("its requests must go at the same moment, and --max-rate keeps them apart")
        if uses_seed(case) and not self.settings.examples:
            return NeedsFlags(MORE_EXAMPLES, reason="generated and explored cases are off (--examples 0)")
        return None

    def gives_way_to_exploring(self, case: Case) -> bool:
        """Return whether the case is sent only if exploring finds its clause broken, and so cannot cover it."""
        is_asked_for = case.id in self.example_cases or case.id in self.required_cases
        return "unexplored" in case.needs and not is_asked_for and case.clause in self._clauses_explored_with_workers

    @cached_property
    def _clauses_explored_with_workers(self) -> set[str]:
        return clauses_explored_with_workers(self.may_be_sent)

    @cached_property
    def runnable(self) -> list[Case]:
        return [case for case in self.cases if not (self.skip_of(case) or self.gives_way_to_exploring(case))]

    @cached_property
    def may_be_sent(self) -> list[Case]:
        return [case for case in (*self.cases, *self.reproductions) if not self.skip_of(case)]

    @property
    def shown_url(self) -> str:
        """The front's URL with any secret masked, for the console and the reports."""
        return self.redact.in_path(self.settings.url)

    @property
    def suites(self) -> list[SuiteResult]:
        """The suites, folders and files that are loaded, and then the bundled suites that are not."""
        manifests = self.catalogue.suites
        loaded = dict.fromkeys(self.catalogue.suite_names.values())
        suites = [SuiteResult(name=name, title=manifests[name].title if name in manifests else "") for name in loaded]
        for name in bundled_folders():
            if name not in loaded:
                suites.append(SuiteResult(name=name, title=bundled_manifest(name).title, loaded=False))
        return suites

    @property
    def variables(self) -> list[str]:
        """The environment variables from which the run takes its keys."""
        return [] if self.settings.reference else list(self.settings.keys)

    @property
    def max_jobs(self) -> int:
        """The run's job budget: --max-jobs, or else its default."""
        if self.settings.max_jobs is not None:
            return self.settings.max_jobs
        if not self.settings.own_workers:
            return MAX_JOBS
        return MAX_JOBS + jobs_for_own_workers(self.may_be_sent, self.settings.strength)

    @cached_property
    def left_out(self) -> list[Case]:
        """The cases of the loaded suites that are not selected."""
        chosen = {case.id for case in self.cases}
        return [case for name, case in self.catalogue.cases.items() if name not in chosen]

    @property
    def selection(self) -> str:
        """A sentence that says what the run leaves out, and by which flags. It is empty for a full run."""
        shortfalls = []
        if self.left_out:
            flags = " ".join(self.flags)
            all_cases = count(len(self.catalogue.cases), "case")
            shortfalls.append(f"{flags} selected {len(self.cases):,} of {all_cases}")
        if DEFAULT not in self.catalogue.whole_suites:
            shortfalls.append(f"--suite {some(self.settings.suite, 3)} ran in place of {DEFAULT}")
        if not self.settings.examples and any(uses_seed(case) for case in self.cases):
            shortfalls.append("--examples 0 turned the generated and explored cases off")
        return self.redact.own_text("; ".join(shortfalls))


def plan(settings: Settings) -> Plan:
    """Load the suites that `settings` name, and select their cases."""
    if not (settings.last_failed and settings.out):
        return _plan_as_selected(settings)
    last_run = LastRun(settings.out, settings, shown_url=redactor_for(settings).in_path(settings.url))
    return _only_last_failed(_plan_as_selected(last_run.settings_to_repeat(settings)), last_run)


def _plan_as_selected(settings: Settings) -> Plan:
    redact = redactor_for(settings)
    suites = settings.suite or [DEFAULT]
    missing_options = tuple(split_names(settings.without_option))
    catalogue = Catalogue(suites, missing_options, settings.deployment_limits, redact.own_text)
    clauses = _chosen_clauses(settings, catalogue)
    cases = select(catalogue, set(clauses), settings.keyword)
    return Plan(settings, catalogue, clauses, cases, tuple(_narrowing_flags(settings)), redact)


def redactor_for(settings: Settings) -> Redactor:
    """Return what masks the secrets of these settings, and those of a proxy."""
    secrets = [*settings.secret_headers.values(), *settings.header_secrets, *proxy_credentials()]
    return Redactor(secrets, settings.secret_keys, is_contract_word)


def _chosen_clauses(settings: Settings, catalogue: Catalogue) -> list[str]:
    """Return the clauses that --clause and --guarantees name, or else all, without those of --skip-clause."""
    wanted = clause_ids(catalogue, settings.clause)
    if settings.guarantees:
        wanted += catalogue.guarantees
    if not wanted:
        wanted = list(catalogue.clauses)
    skipped = clause_ids(catalogue, settings.skip_clause)
    return [clause for clause in catalogue.clauses if clause in wanted and clause not in skipped]


def _narrowing_flags(settings: Settings) -> Iterator[str]:
    if settings.guarantees:
        yield "--guarantees"
    yield from (f"--clause {value}" for value in settings.clause)
    yield from (f"--skip-clause {value}" for value in settings.skip_clause)
    if settings.keyword.strip():
        yield f"-k {shlex.quote(settings.keyword)}"


def _only_last_failed(plan: Plan, last_run: LastRun) -> Plan:
    """Narrow the plan to what the last run left open, and to the clauses that --require-clause demands."""
    required = clause_ids(plan.catalogue, plan.settings.require_clause)
    ids = last_run.cases_to_repeat(plan.catalogue.cases) | {case.id for case in plan.cases if case.clause in required}
    plan = replace(plan.only(ids, because="--last-failed"), required_cases=last_run.required_cases)
    for bug in last_run.bugs:  # A search need not take the same path twice.
        plan = plan.with_reproduction_of(bug)
    return plan
