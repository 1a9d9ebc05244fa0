"""Builds a covering array, one row at a time: rows in which every allowed combination of a few levels occurs.

A *factor* is something that can vary, and its *levels* are its values. Here a level is just a number, and a row has
one level of each factor. Several *goals* may share the rows. A row counts for a goal only if it shows that goal.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, combinations, product

Levels = frozenset[int]
Combination = tuple[int, ...]  # In ascending order.


@dataclass(frozen=True)
class Space:
    """The factors, and the constraints on a row."""

    factors: list[list[int]]  # The levels of each factor, ascending from one factor to the next. The first is plain.
    needs: dict[int, int]  # A level that can stand only beside another.
    conflicts: list[Levels]  # No row may have all the levels of one of these.
    decisive: Levels  # The levels on which it depends which goals a row shows.
    goals_shown: Callable[[Levels], set[str]]  # Takes the decisive levels of a row.
    # For a level that is combined less: the size of its combinations, if that is below the array's strength.
    lower_strength: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    levels: Levels
    claims: dict[str, list[Combination]]  # For each goal that it shows, what no earlier row has covered.


@dataclass
class Goal:
    """The combinations that one rule has yet to meet."""

    name: str
    anchor: int | None = None  # The level that a row needs in order to show it.
    allowed: int = 0  # How many combinations there are in all.
    avoided: list[Levels] = field(default_factory=list)  # A row with all the levels of one of these does not count.
    missing: set[Combination] = field(default_factory=set)
    queue: list[Combination] = field(default_factory=list)  # Rows start from its end. It may have covered ones too.
    # `missing` as an index: for a combination that lacks one level, the levels that would complete it.
    completions: dict[Combination, set[int]] = field(default_factory=lambda: defaultdict(set))

    def add(self, combination: Combination) -> None:
        self.missing.add(combination)
        self.queue.append(combination)
        for index, level in enumerate(combination):
            self.completions[combination[:index] + combination[index + 1 :]].add(level)

    def remove(self, combination: Combination) -> None:
        self.missing.remove(combination)
        for index, level in enumerate(combination):
            self.completions[combination[:index] + combination[index + 1 :]].remove(level)


class CoveringArray:
    """Each row is the best of a few candidates, which are built greedily. A seed always gives the same rows."""

    def __init__(
        self, space: Space, goals: list[Goal], strength: int, seed: int, candidates: int, min_rows: int = 0
    ) -> None:
        self.goals = {goal.name: goal for goal in goals}
        self._space = space
        self._sizes = range(1, strength + 1)
        self._strength_of = {
            level: min(strength, space.lower_strength.get(level, strength)) for level in chain(*space.factors)
        }
        self._rows_wanted = min_rows
        self._random = random.Random(seed)
        self._candidates = candidates
        self._factor_of = {level: index for index, levels in enumerate(space.factors) for level in levels}
        self._conflicts: dict[int, list[Levels]] = defaultdict(list)  # By each of their levels.
        self._shown: dict[Levels, set[str]] = {}
        for conflict in space.conflicts:
            self.forbid(conflict)
        for goal in goals:
            for combination in self._combinations_for(goal):
                if self._start_of_row(goal, combination) is not None:
                    goal.add(combination)
            goal.allowed = len(goal.missing)
            self._random.shuffle(goal.queue)

    def next_row(self) -> Row | None:
        """Return a row with combinations that no row has had yet, or a random one up to `min_rows`, or else None."""
        self._rows_wanted -= 1
        row = self._row_for_missing()
        if row is None and self._rows_wanted >= 0:
            row = self._build_row(frozenset(), next(iter(self.goals.values())))
        return row if row and row.claims else None

    def _row_for_missing(self) -> Row | None:
        while open_goals := [goal for goal in self.goals.values() if goal.missing]:
            neediest = max(open_goals, key=lambda goal: len(goal.missing))
            starts = self._starts_for(neediest)
            rows = [self._build_row(start, neediest) for start in starts.values()]
            useful_rows = [row for row in rows if row.claims.get(neediest.name)]
            if not useful_rows:  # Each way to finish these rows leads to something that the goal avoids.
                for combination in starts:
                    neediest.remove(combination)
                continue
            best = max(useful_rows, key=lambda row: sum(map(len, row.claims.values())))
            for name, claimed in best.claims.items():
                for combination in claimed:
                    self.goals[name].remove(combination)
            return best
        return None

    def release(self, row: Row, goal_names: Iterable[str]) -> None:
        """Take note that the row did not hold for these goals, so that it has covered nothing for them."""
        for name in goal_names:
            for combination in row.claims.get(name, ()):
                self.goals[name].add(combination)

    def forbid(self, levels: Levels) -> None:
        """Let no later row have all of these levels."""
        for level in levels:
            self._conflicts[level].append(levels)

    def _combinations_for(self, goal: Goal) -> Iterator[Combination]:
        """Yield each combination whose size is the lowest strength among its levels."""
        factors = [levels for levels in self._space.factors if goal.anchor not in levels]
        for size in self._sizes:
            strong_enough = [[level for level in levels if self._strength_of[level] >= size] for levels in factors]
            weakest = {level for level, strength in self._strength_of.items() if strength == size}
            for chosen in combinations(strong_enough, size):
                yield from (combination for combination in product(*chosen) if not weakest.isdisjoint(combination))

    def _starts_for(self, goal: Goal) -> dict[Combination, Levels]:
        """Return the start of a row for each of a few missing combinations. Give up those that no row may have now."""
        starts: dict[Combination, Levels] = {}
        while goal.queue and len(starts) < self._candidates:
            combination = goal.queue.pop()
            if combination not in goal.missing:
                continue
            start = self._start_of_row(goal, combination)
            if start is None:
                goal.remove(combination)
            else:
                starts[combination] = start
        goal.queue += starts
        return starts

    def _start_of_row(self, goal: Goal, combination: Combination) -> Levels | None:
        """Return the fewest levels that have the combination and show the goal, or None if no row can."""
        anchor = () if goal.anchor is None else (goal.anchor,)
        start = self._extended(frozenset(), (*combination, *anchor))
        if start is None or not self._shows(start, goal):
            return None
        return start

    def _extended(self, row: Levels, additions: Iterable[int]) -> Levels | None:
        """Return the row with these levels and all that they need, or None if that is not allowed."""
        for level in additions:
            if level in row:
                continue
            if not row.isdisjoint(self._space.factors[self._factor_of[level]]):
                return None
            row = row | {level}
            if level in self._conflicts and any(conflict <= row for conflict in self._conflicts[level]):
                return None
            if level in self._space.needs:
                with_prerequisites = self._extended(row, [self._space.needs[level]])
                if with_prerequisites is None:
                    return None
                row = with_prerequisites
        return row

    def _shows(self, row: Levels, goal: Goal) -> bool:
        decisive = row & self._space.decisive
        if decisive not in self._shown:
            self._shown[decisive] = self._space.goals_shown(decisive)
        if goal.avoided and any(levels <= row for levels in goal.avoided):
            return False
        return goal.name in self._shown[decisive]

    def _build_row(self, start: Levels, first_goal: Goal) -> Row:
        """Return a row that has `start`. It shows no goal if some factor was left without a level that is allowed."""
        row, goals = self._with_more_goals(start, first_goal)
        factors = [levels for levels in self._space.factors if row.isdisjoint(levels)]
        self._random.shuffle(factors)
        for levels in factors:
            if row.isdisjoint(levels):  # Another level may have needed one of these meanwhile.
                longer = self._with_best_level(row, levels, goals)
                if longer is None:
                    return Row(row, {})
                row = longer
        shown = [goal for goal in self.goals.values() if self._shows(row, goal)]
        return Row(row, {goal.name: sorted(goal.missing.intersection(self._combinations_in(row))) for goal in shown})

    def _combinations_in(self, row: Levels) -> Iterator[Combination]:
        return chain.from_iterable(combinations(sorted(row), size) for size in self._sizes)

    def _with_more_goals(self, row: Levels, first_goal: Goal) -> tuple[Levels, list[Goal]]:
        """Add the anchors of other goals, as far as the row then shows them all. Return the row and its goals."""
        goals = [first_goal]
        others = [goal for goal in self.goals.values() if goal.missing and goal is not first_goal]
        others.sort(key=lambda goal: len(goal.missing) * self._random.random(), reverse=True)
        for goal in others:
            longer = self._extended(row, [] if goal.anchor is None else [goal.anchor])
            if longer is not None and all(self._shows(longer, each) for each in (*goals, goal)):
                row = longer
                goals.append(goal)
        return row, goals

    def _with_best_level(self, row: Levels, levels: list[int], goals: list[Goal]) -> Levels | None:
        """Return the row with the factor's most useful level that keeps its goals, or else with its first."""
        gains = {level: sum(self._gain(level, row, goal) for goal in goals) for level in levels}
        # A level that is tried once may be costly, such as a body of 1 MB. It goes only where it covers something.
        wanted = [level for level in levels if gains[level] or self._space.lower_strength.get(level) != 1]
        for level in sorted(wanted, key=lambda level: gains[level] + self._random.random(), reverse=True):
            longer = self._extended(row, [level])
            if longer is not None and self._still_shows(longer, longer - row, goals):
                return longer
        return self._extended(row, levels[:1])

    def _still_shows(self, row: Levels, added: Levels, goals: list[Goal]) -> bool:
        could_matter = goals if added & self._space.decisive else [goal for goal in goals if goal.avoided]
        return all(self._shows(row, goal) for goal in could_matter)

    def _gain(self, level: int, row: Levels, goal: Goal) -> int:
        """Return a measure of how many missing combinations `level` would add to the row."""
        gain = int((level,) in goal.missing)
        for size in range(2, self._strength_of[level] + 1):
            for others in combinations(row, size - 2):
                gain += len(row & goal.completions[tuple(sorted((*others, level)))])
        return gain
