"""Our two kinds of pytest test."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytest

from ..cases.steps import Case
from ..results import CaseResult

WHOLE_RUN_ID = "horde-conformance::whole-run"

RunCase = Callable[["CaseItem"], None]


class CaseItem(pytest.Item):
    """One case. `run` waits for its result, and gives the test its outcome."""

    def __init__(self, *, case: Case, run: RunCase, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.case = case
        self.result: CaseResult | None = None  # The one that the test has reported.
        self._run = run
        self.extra_keyword_matches.add(case.clause)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.case.path, self.case.line - 1, self.name

    def runtest(self) -> None:
        self._run(self)

    def will_not_run(self) -> bool:
        """Return whether a mark, or a hook in a conftest.py, will skip the test or fail its set-up.

        pytest decides that as it sets each test up, which is too late: by then the run may have sent the case. So
        this calls those hooks one more time, in advance.
        """
        plugins = self.config.pluginmanager
        hooks = self.ihook.pytest_runtest_setup.get_hookimpls()
        # "skipping" is pytest's own plugin for the marks skip, skipif and xfail.
        deciders = {hook.plugin for hook in hooks if hook.plugin_name.endswith(("skipping", "conftest.py"))}
        decide = plugins.subset_hook_caller("pytest_runtest_setup", remove_plugins=plugins.get_plugins() - deciders)
        try:
            decide(item=self)
        except (pytest.skip.Exception, pytest.fail.Exception, Exception):  # pytest will report it.
            return True
        return False


class WholeRunItem(pytest.Item):
    """A test that fails for what no case's test has shown, such as a request that became two jobs.

    It is added only if there is such a thing. So `--last-failed` does not find it, and runs every test again.
    """

    def __init__(self, *, problems: list[str], **arguments: Any) -> None:
        super().__init__(name="whole-run", nodeid=WHOLE_RUN_ID, **arguments)
        self._problems = problems

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, self.name

    def runtest(self) -> None:
        pytest.fail("\n".join(self._problems), pytrace=False)


def cases_among(items: Sequence[pytest.Item]) -> list[CaseItem]:
    return [item for item in items if isinstance(item, CaseItem)]
