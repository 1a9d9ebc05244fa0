"""The hooks that settle, before any test runs, which cases are sent and to which front."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import pytest

from ..cases.select import clause_ids
from ..config.settings import Settings
from ..config.sources import ENV_PREFIX
from ..report.files import Folder
from ..runner.plan import Plan, plan
from ..runner.session import Session
from ..support.text import log_safe
from .configuration import INCONCLUSIVE, USAGE_ERROR, exit_on_usage_error, refuse_xdist, settings_for_url
from .front_url import FrontUrlOverride
from .items import CaseItem, cases_among

NO_URL = f"no front to check: give --front-url, set {ENV_PREFIX}URL, or override the fixture horde_front_url"


class Preparation:
    """Prepares `run`, and does not start it. A hook's parameter `session` is pytest's, and not our `Session`."""

    def __init__(self, config: pytest.Config, settings: Settings, override: FrontUrlOverride) -> None:
        self.run: Session | None = None  # None if nothing is to be sent.
        self.to_send: set[str] = set()  # The ids of the cases whose tests will run.
        self.why_not_sent = NO_URL  # For any other case.
        self.last_case: CaseItem | None = None
        self._config = config
        self._settings = settings
        self._override = override
        self._excluded: set[str] = set()  # Skipped, or named by --deselect. Not even a baseline may send these.

    @cached_property
    def plan(self) -> Plan:
        with exit_on_usage_error():
            return plan(self._settings)

    @property
    def has_front(self) -> bool:
        return bool(self._settings.url) or self._url_comes_from_fixture

    @property
    def has_suite(self) -> bool:
        """A front, or a rule that must be checked, brings the bundled suite if no other is named."""
        settings = self._settings
        return bool(settings.suite or settings.guarantees or settings.require_clause) or self.has_front

    @property
    def _url_comes_from_fixture(self) -> bool:
        """Only --front-url outweighs the fixture."""
        return self._override.exists and not self._config.getoption("horde_url")

    def pytest_report_header(self) -> list[str]:
        if not (self.has_suite and self._settings.settings_file):
            return []
        return [log_safe(f"horde-conformance: settings from {self._settings.settings_file}")]

    def pytest_report_collectionfinish(self, items: list[pytest.Item]) -> list[str]:
        if not self.has_front or cases_among(items) or self._config.get_verbosity() < 0:
            return []
        return ["horde-conformance: no case is selected, so the front is not checked"]

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        prefixes = tuple(self._config.getoption("deselect") or ())
        self._excluded |= {item.case.id for item in cases_among(items) if item.nodeid.startswith(prefixes)}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        """Prepare the run before any test, so that a wrong setting is reported at once. This sends nothing."""
        if not self._will_run_tests(session):
            return
        cases = cases_among(session.items)
        self._excluded |= {item.case.id for item in cases if item.will_not_run()}
        to_send = {item.case.id for item in cases} - self._excluded
        if not to_send:
            if self._required_clauses(cases):
                pytest.exit("--require-clause demands a rule, but none of its cases will run", returncode=USAGE_ERROR)
            return
        if self._url_comes_from_fixture:
            self._take_url_from_fixture(session)
        if self._config.getoption("setuponly"):
            return
        if self._override.failure:
            self._remove_old_verdict()
        elif not self._settings.url:
            self._end_if_skipping_would_look_like_a_pass(session)
        else:
            self._prepare_run(cases, to_send)

    def _will_run_tests(self, session: pytest.Session) -> bool:
        option = self._config.getoption
        ends_at_collection_errors = session.testsfailed and not option("continue_on_collection_errors")
        return not (option("collectonly") or ends_at_collection_errors)

    def _prepare_run(self, cases: list[CaseItem], to_send: set[str]) -> None:
        refuse_xdist(self._config)
        with exit_on_usage_error():
            self.run = Session(self._plan_for(cases, to_send))
        self.to_send = to_send
        self.last_case = cases[-1]
        self.why_not_sent = "it was to be skipped when the run was planned"  # If such a test runs after all.

    def _plan_for(self, cases: list[CaseItem], to_send: set[str]) -> Plan:
        settings = self._settings.model_copy(update={"require_clause": self._required_clauses(cases)})
        keyword = self._config.getoption("keyword")
        whole = replace(self.plan, settings=settings, never_send=frozenset(self._excluded))
        selected_by = f"-k {keyword!r}" if keyword else "pytest's arguments"
        return whole.only(to_send, because=f"and {selected_by}" if whole.flags else selected_by)

    def _required_clauses(self, cases: list[CaseItem]) -> tuple[str, ...]:
        """Return the rules that the run must check: all that the flag names, or the selected ones of the setting.

        Otherwise a `require-clause` in the settings file would keep one test from being run alone.
        """
        required = self._settings.require_clause
        if self._config.getoption("horde_require_clause") or not required:
            return required
        selected = {item.case.clause for item in cases}
        with exit_on_usage_error():
            return tuple(clause for clause in clause_ids(self.plan.catalogue, required) if clause in selected)

    def _take_url_from_fixture(self, session: pytest.Session) -> None:
        refuse_xdist(self._config)
        url = self._override.set_up(session)
        self.why_not_sent = self._override.skip_reason
        with exit_on_usage_error():
            self._settings = settings_for_url(self._config, self._settings, url or "")
            self.plan = plan(self._settings)

    def _end_if_skipping_would_look_like_a_pass(self, session: pytest.Session) -> None:
        has_only_cases = cases_among(session.items) == session.items
        if not (has_only_cases or self._settings.guarantees or self._settings.require_clause):
            return
        if not self._url_comes_from_fixture:
            pytest.exit(NO_URL, returncode=USAGE_ERROR)
        self._remove_old_verdict()
        pytest.exit(self.why_not_sent, returncode=INCONCLUSIVE)

    def _remove_old_verdict(self) -> None:
        """The run cannot begin, and nobody must take the last run's reports for its own."""
        assert self._settings.out is not None
        Folder(self._settings.out).abandon()
