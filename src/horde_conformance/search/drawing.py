"""Has the run's examples and explored values drawn in another process, while the written cases go.

Hypothesis draws constants from whatever modules its process has imported. Only in a process of its own does a seed
therefore give the same values, whether the command, pytest or a user's program has started the run.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from ..cases.steps import Case
from ..config.settings import Settings
from ..contract.bodies import Json
from ..contract.vocabulary import Vocabulary

VALUES = "values"  # What explored cases need. The other things to draw are named by their generators.

# What earlier runs of this process have drawn, by the settings and then by name.
_drawn: dict[str, Json] = {}


class DrawnValues(NamedTuple):
    """Valid values of each field, and of each option as `horde.NAME`."""

    edges: dict[str, list[Any]]  # The extremes, or each of a few choices.
    random: dict[str, list[Any]]  # One from each schema in `x-draw`: an ordinary value, or a large one.


class Drawing:
    def __init__(self, cases: list[Case], vocabulary: Vocabulary, settings: Settings) -> None:
        order: Json = {
            "seed": settings.seed,
            "count": settings.examples,
            "declared": vocabulary.declared,
            "missing": sorted(vocabulary.missing),
        }
        self._drawn = _drawn.setdefault(json.dumps(order), {})
        self._reading = asyncio.Lock()
        needed = dict.fromkeys(case.generator or VALUES for case in cases if case.generator or case.explore)
        names = [name for name in needed if name not in self._drawn]
        self._process = _DrawingProcess(order | {"names": names}) if names else None

    async def examples(self, generator: str) -> list[Json]:
        examples: list[Json] = await self._wait_for(generator)
        return examples

    async def values(self) -> DrawnValues:
        return DrawnValues(*await self._wait_for(VALUES))

    def close(self) -> None:
        if self._process:
            self._process.close()

    async def _wait_for(self, name: str) -> Any:
        async with self._reading:
            while name not in self._drawn:
                assert self._process
                self._drawn |= await asyncio.to_thread(self._process.read_next)
        return self._drawn[name]


class _DrawingProcess:
    def __init__(self, order: Json) -> None:
        self._folder = tempfile.TemporaryDirectory()
        order_file = Path(self._folder.name, "order.json")
        order_file.write_text(json.dumps(order), encoding="utf-8")
        self._errors = Path(self._folder.name, "errors.txt")
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "PYTHONHASHSEED": "0",
            "HYPOTHESIS_STORAGE_DIRECTORY": self._folder.name,  # Or it would leave a folder in the working directory.
        }
        with self._errors.open("wb") as errors:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.draw", str(order_file)],
                stdout=subprocess.PIPE,
                stderr=errors,
                env=environment,
                start_new_session=True,  # Ctrl-C must not end it before the run has seen the signal.
            )

    def read_next(self) -> Json:
        """Wait for the next thing that it draws, and return that under its name."""
        assert self._process.stdout
        if line := self._process.stdout.readline():
            return dict(json.loads(line))
        raise RuntimeError(f"drawing the examples failed: {self._errors.read_text(errors='replace')[-300:]}")

    def close(self) -> None:
        with self._folder, self._process:
            self._process.kill()
