"""Turns each case file into a pytest file, and each of its cases into a test."""

from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pytest

from ..cases.steps import Case
from ..runner.order import order_of
from ..support.text import log_safe
from .arguments import Arguments, bundled_path
from .configuration import USAGE_ERROR, refuse_xdist
from .front_url import FrontUrlOverride
from .items import CaseItem, RunCase, cases_among
from .preparation import Preparation


class CaseFile(pytest.File):
    """The cases of one file."""

    def __init__(self, *, cases: list[Case], guarantees: list[str], run_case: RunCase, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._cases = cases
        self._guarantees = guarantees
        self._run_case = run_case

    def collect(self) -> Iterator[CaseItem]:
        for case in self._cases:
            name = log_safe(case.id)
            nodeid = f"{self.nodeid}::{name}"  # Otherwise --last-failed would not recognise a name with brackets.
            item = CaseItem.from_parent(self, name=name, nodeid=nodeid, case=case, run=self._run_case)
            item.add_marker(pytest.mark.clause(case.clause, id=case.clause))  # -m can match only a keyword argument.
            if case.clause in self._guarantees:
                item.add_marker(pytest.mark.guarantee)
            yield item


class Collection:
    """The hooks that collect the cases of the plan."""

    def __init__(
        self,
        config: pytest.Config,
        arguments: Arguments,
        override: FrontUrlOverride,
        preparation: Preparation,
        run_case: RunCase,
    ) -> None:
        self._config = config
        self._arguments = arguments
        self._override = override
        self._preparation = preparation
        self._run_case = run_case
        self._cases_by_file: dict[Path, list[Case]] = {}
        self._collected_files: set[Path] = set()
        if preparation.has_front and (arguments.names_cases or self._wants_whole_suite):
            refuse_xdist(config)

    @property
    def _wants_whole_suite(self) -> bool:
        return self._preparation.has_suite and self._arguments.wants_whole_suite(self._override.path)

    def pytest_collection(self) -> None:
        """Load the suite before pytest visits any file, so that a bad one ends the session with one message."""
        if self._wants_whole_suite or self._arguments.may_lead_to_case_files:
            self._load_suite()

    def _load_suite(self) -> None:
        if self._cases_by_file:
            return
        cases_by_file: dict[Path, list[Case]] = {}
        for case in self._preparation.plan.catalogue.cases.values():
            cases_by_file.setdefault(case.path, []).append(case)
        self._cases_by_file = {path.resolve(): cases for path, cases in cases_by_file.items()}

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> CaseFile | None:
        real_path = file_path.resolve()
        if real_path not in self._cases_by_file:
            return None
        return self._case_file(parent, real_path, shown_path=file_path)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, CaseFile):
            self._collected_files.add(collector.path.resolve())

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        """Make the tests match the plan, before pytest applies -k, -m and the like."""
        if self._wants_whole_suite:
            self._load_suite()  # A conftest.py that pytest has found meanwhile may have brought a front.
            if not self._preparation.plan.cases:
                pytest.exit("nothing selected: no case matches the filters", returncode=USAGE_ERROR)
            items += self._announced(session, self._items_of_uncollected_files(session))
        elif self._arguments.names_cases:
            items += self._announced(session, self._arguments.named_among(self._items_of_uncollected_files(session)))
        cases = cases_among(items)
        if cases:
            # The cases come last, so that no other test patches the process or uses the front while they are sent.
            other_tests = [item for item in items if not isinstance(item, CaseItem)]
            items[:] = [*other_tests, *self._in_order(self._deselect_unplanned(cases))]

    def _items_of_uncollected_files(self, session: pytest.Session) -> list[pytest.Item]:
        """Return the tests of the case files that pytest has not come across, as the bundled ones."""
        items: list[pytest.Item] = []
        for path in self._cases_by_file:
            shown_path = bundled_path(self._config, path) or path
            if path not in self._collected_files and not _is_ignored(session, shown_path):
                items += self._case_file(session, path, shown_path).collect()
        return items

    def _announced(self, session: pytest.Session, items: list[pytest.Item]) -> list[pytest.Item]:
        """Tell pytest of tests that it has not collected by itself, so that it counts them."""
        for item in items:
            session.ihook.pytest_itemcollected(item=item)
        session.ihook.pytest_collectreport(report=pytest.CollectReport(session.nodeid, "passed", None, list(items)))
        return items

    def _case_file(self, parent: pytest.Collector, real_path: Path, shown_path: Path) -> CaseFile:
        root = self._config.rootpath
        # pytest gives a file outside its root an empty id. Its tests' ids would then begin with `::`, a CI command.
        name = shown_path.relative_to(root).as_posix() if shown_path.is_relative_to(root) else shown_path.name
        cases = self._cases_by_file[real_path]
        guarantees = self._preparation.plan.catalogue.guarantees
        return CaseFile.from_parent(
            parent, path=shown_path, nodeid=log_safe(name), cases=cases, guarantees=guarantees, run_case=self._run_case
        )

    def _deselect_unplanned(self, items: list[CaseItem]) -> list[CaseItem]:
        """Deselect the cases that our own flags, such as --clause, leave out. Return the others."""
        planned_ids = {case.id for case in self._preparation.plan.cases}
        self._config.hook.pytest_deselected(items=[item for item in items if item.case.id not in planned_ids])
        return [item for item in items if item.case.id in planned_ids]

    def _in_order(self, items: list[CaseItem]) -> list[CaseItem]:
        """If a failure stops pytest, follow the order of sending. pytest then meets it before much else is sent."""
        stops_at_failure = self._config.getoption("maxfail") or self._config.getoption("stepwise", default=False)
        if not stops_at_failure:
            return items
        plan = self._preparation.plan
        order = order_of([item.case for item in items], plan.catalogue, plan.settings.own_workers)
        position = {case.id: index for index, case in enumerate(order.cases)}
        return sorted(items, key=lambda item: position[item.case.id])


def _is_ignored(session: pytest.Session, file: Path) -> bool:
    """Return whether --ignore, `collect_ignore` or the like leaves out the file, or a folder that it is in."""
    config = session.config
    for path in (file, *file.parents):
        if config.rootpath.is_relative_to(path):
            break
        if any(fnmatch(path.name, pattern) for pattern in config.getini("norecursedirs")):
            continue  # The hook would ignore a folder such as `.conformance`, although the settings name it.
        if config.hook.pytest_ignore_collect(collection_path=path, config=config):
            return True
    return False
