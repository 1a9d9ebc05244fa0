"""Gives each case its source of trials."""

from ..cases.loader import Catalogue
from ..cases.steps import Case
from ..config.settings import Settings
from .diagnose import Diagnoser
from .drawing import Drawing
from .explored import ExploredSource
from .generated import GeneratedSource
from .planning import companions
from .source import Source
from .tester import Tester
from .written import WrittenSource


class Sources:
    def __init__(
        self, cases: list[Case], tester: Tester, drawing: Drawing, catalogue: Catalogue, settings: Settings
    ) -> None:
        self._cases = cases
        self._tester = tester
        self._diagnoser = Diagnoser(tester)
        self._drawing = drawing
        self._catalogue = catalogue
        self._settings = settings
        self._idle_workers: set[str] = set()

    def of(self, case: Case) -> Source:
        tester, diagnoser = self._tester, self._diagnoser
        if case.generator:
            return GeneratedSource(case, tester, diagnoser, self._drawing, self._settings.concurrency)
        if case.explore:
            cases = companions(case, self._cases)
            return ExploredSource(cases, tester, diagnoser, self._drawing, self._catalogue, self._settings)
        return WrittenSource(case, tester, diagnoser, self._idle_workers)
