"""Stored results without their evidence. A run holds this much of the last one, which may be large, in memory."""

import json
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel
from pydantic.dataclasses import dataclass

from ..results import Explored, PastRun, Run, Status, Verdict, is_unplanned


@dataclass(slots=True)
class CaseOutline:
    """Some fields of a `CaseResult`."""

    id: str
    status: Status
    suite: str = ""
    seed: int | None = None
    explored: Explored | None = None

    @property
    def is_unplanned(self) -> bool:
        return is_unplanned(self.id)


class Outline(BaseModel):
    """Some fields of `Results`."""

    format: Literal[1]
    verdict: Verdict
    reason: str = ""
    run: Run = Run()
    past_runs: list[PastRun] = []
    history: dict[str, Status] = {}
    unjudged: list[str] = []
    not_selected: list[str] = []
    cases: list[CaseOutline]
    earlier: list["Outline"] = []

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """Read a results file, or return None if it is missing or damaged."""
        try:
            # pydantic's own JSON parser would keep the memory that it took.
            outline = cls.model_validate(json.loads(path.read_bytes()))
            outline.model_dump_json()  # Fails on a lone surrogate, which no report could hold.
        except (OSError, ValueError, RecursionError):
            return None
        return outline
