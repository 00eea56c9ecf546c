"""Bad rows: where each one is, and what is wrong with it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.schemas.decoding import shown

Mask = NDArray[np.bool_]

_LISTED = 10


class _Kind(NamedTuple):
    cells: "pd.Series[Any]"
    problem: str
    with_value: bool


class Faults:
    """Collects a table's bad rows. A row is known by its index: in a text file, its line."""

    def __init__(self, unit: str = "row") -> None:
        self.unit = unit
        self._kinds: list[_Kind] = []

    def add(self, cells: "pd.Series[Any]", bad: Any, expected: str) -> None:
        """Record that the cells under the mask `bad` are not what was expected."""
        if np.any(bad):
            self._kinds.append(_Kind(cells[np.asarray(bad)], f"expected {expected}", True))

    def add_rows(self, rows: Iterable[Any], problem: str, column: object = None) -> None:
        """Record a problem that has no value to show."""
        index = pd.Index(rows)
        if len(index):
            cells = pd.Series(0, index=index, name=None if column is None else str(column))
            self._kinds.append(_Kind(cells, problem, False))

    def absorb(self, other: "Faults", *, excused: "pd.Index[Any]") -> None:
        """Take over another's faults, except in the rows that are excused."""
        for kind in other._kinds:
            cells = kind.cells[~kind.cells.index.isin(excused)]
            if len(cells):
                self._kinds.append(kind._replace(cells=cells))

    @property
    def rows(self) -> NDArray[np.int64]:
        """The bad rows, in order."""
        found = [kind.cells.index.to_numpy(np.int64) for kind in self._kinds]
        return np.unique(np.concatenate([np.empty(0, np.int64), *found]))

    def describe(self) -> str:
        """Count the bad rows and give the first fault of each of the first few."""
        rows = self.rows
        lines = [self._describe_row(row) for row in rows[:_LISTED]]
        if len(rows) == 1:
            return lines[0]
        if len(rows) > _LISTED:
            lines.append(f"and {len(rows) - _LISTED:,} more")
        return "\n  ".join([f"{len(rows):,} bad rows", *lines])

    def _describe_row(self, row: int) -> str:
        cells, problem, with_value = next(kind for kind in self._kinds if row in kind.cells.index)
        column = "" if cells.name is None else f", column {shown(cells.name)}"
        if with_value:
            value = cells.loc[[row]].tolist()[0]
            expected, _, advice = problem.partition("; ")
            problem = f"{expected}, got {shown(value)}" + (f"; {advice}" if advice else "")
        return f"{self.unit} {row}{column}: {problem}"
