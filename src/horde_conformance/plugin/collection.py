"""Turns each case file into a pytest file, and each of its cases into an item."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from ..cases.steps import Case
from ..cases.suites import DEFAULT
from ..support import bundled
from ..support.text import log_safe
from .execution import CaseItem, Execution


class CaseCollector(pytest.File):
    """The cases of one file."""

    def __init__(self, *, cases: list[Case], execution: Execution, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._cases = cases
        self._execution = execution

    def collect(self) -> Iterator[pytest.Item]:
        for case in self._cases:
            yield CaseItem.from_parent(self, name=log_safe(case.id), case=case, execution=self._execution)


class Collection:
    """The hooks that collect the cases of the plan."""

    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self._cases_by_file: dict[Path, list[Case]] = {}
        self._collected_files: set[Path] = set()

    def pytest_collection(self) -> None:
        """Load the suites before pytest visits any file, so that a bad one ends the run here, with one message."""
        self._load_suites()

    def _load_suites(self) -> None:
        if self._cases_by_file or not self._execution.has_cases:
            return
        cases_by_file: dict[Path, list[Case]] = {}
        for case in self._execution.plan.catalogue.cases.values():
            cases_by_file.setdefault(case.path, []).append(case)
        self._cases_by_file = {path.resolve(): cases for path, cases in cases_by_file.items()}

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        real_path = file_path.resolve()
        if real_path not in self._cases_by_file:
            return None
        self._collected_files.add(real_path)
        # pytest gives a file outside its root an empty id. Its items' ids would then begin with `::`, a CI command.
        default_id = self._collector(parent, file_path, nodeid=None).nodeid
        return self._collector(parent, file_path, nodeid=log_safe(default_id or file_path.name))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        """Make the items match the plan, before pytest applies its -k."""
        if not self._execution.has_cases:
            return
        self._load_suites()  # A conftest.py that was found since may have brought a front.
        items += self._items_of_other_files(session)
        self._deselect_unplanned(session.config, items)

    def _items_of_other_files(self, session: pytest.Session) -> Iterator[pytest.Item]:
        """Yield the items of the case files that lie outside pytest's arguments, as the bundled ones do."""
        for path in self._cases_by_file:
            if path not in self._collected_files:
                collector = self._collector(session, path, nodeid=log_safe(_short_name(path)))
                yield from session.genitems(collector)

    def _deselect_unplanned(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        planned_ids = {case.id for case in self._execution.plan.cases}
        unplanned = {item for item in items if isinstance(item, CaseItem) and item.case.id not in planned_ids}
        config.hook.pytest_deselected(items=list(unplanned))
        items[:] = [item for item in items if item not in unplanned]

    def _collector(self, parent: pytest.Collector, path: Path, nodeid: str | None) -> CaseCollector:
        cases = self._cases_by_file[path.resolve()]
        return CaseCollector.from_parent(parent, path=path, nodeid=nodeid, cases=cases, execution=self._execution)


def _short_name(path: Path) -> str:
    if path.is_relative_to(bundled.SUITES):
        return f"{DEFAULT}/{path.relative_to(bundled.SUITES)}"
    return path.name
