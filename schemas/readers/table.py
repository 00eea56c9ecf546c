"""A file's cells under their headings, before anything is made of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_high
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mastery.schemas.errors import InputError
from mastery.schemas.log_cells import BLANKS, Cells, texts
from mastery.schemas.log_columns import OUTCOMES, chosen, find, listed, plain
from mastery.schemas.log_faults import Faults, Mask
from mastery.schemas.log_rows import Fields
from mastery.schemas.log_times import in_zones
from mastery.schemas.readers.spreadsheet_text import unguarded

ROWS_SEARCHED = 50


class Rank(NamedTuple):
    """How like a header a row is."""

    known_names: int
    width: int


@dataclass
class Table:
    """`cells` is indexed by line or row, as `faults` reports them. Piped input has no `path`."""

    cells: pd.DataFrame
    faults: Faults
    records: list[dict[str, Any]] | None = None
    widths: "pd.Series[int] | None" = None
    notes: list[str] = field(default_factory=list)
    path: str | None = None

    def column(self, *names: str) -> Cells:
        """Return the column that has the first of these names."""
        heading = find(self.cells.columns, *names)
        if heading is None:
            wanted = " or ".join(map(repr, names))
            raise InputError(f"there is no column {wanted}, only {listed(self.cells.columns)}")
        return self.cells[heading]

    def optional(self, **names: str) -> Fields:
        """Return each field's column, where the table has it."""
        headings = {key: find(self.cells.columns, name) for key, name in names.items()}
        return {key: self.cells[heading] for key, heading in headings.items() if heading}

    def timed(self, *names: str, zone: str = "") -> Fields:
        """Return the timestamp field: each row's first time among these columns, in its zone."""
        columns = [texts(cells) for name in names for cells in self.optional(of=name).values()]
        if not columns:
            return {}
        found = columns[0]
        for other in columns[1:]:
            found = found.mask(found.isna() | found.isin(BLANKS), other)
        if zone and (zones := self.optional(of=zone)):
            found = in_zones(found, texts(zones["of"]))
        return {"timestamp": found}

    def with_chosen(self, fields: Fields, wanted: Mapping[str, str]) -> Fields:
        """Let `--column` overrule a format's own choice of columns."""
        headings = chosen(list(self.cells.columns), wanted)
        for name in headings.keys() & {"student", "question"}:
            if headings[name] is None:
                raise InputError(f"--column: {name} needs a heading")
        taken = [heading for heading in headings.values() if heading]
        kept = {
            name: cells
            for name, cells in fields.items()
            if name not in headings and not (name in OUTCOMES and cells.name in taken)
        }
        return kept | {name: self.cells[heading] for name, heading in headings.items() if heading}

    def note(self, rows: Mask, what: str) -> None:
        """Tell the user how many rows were treated so, if any were."""
        if rows.any():
            self.notes.append(f"{what}: {rows.sum():,}")

    def states(self, heading: str) -> Mask:
        """Which rows have this cell at all, be it empty: a short row or a JSON object may not."""
        if self.records is not None:
            return np.array([heading in record for record in self.records], bool)
        if self.widths is not None and heading in self.cells:
            place = list(self.cells.columns).index(heading)
            return np.asarray(self.widths[self.cells.index] > place)
        return np.ones(len(self.cells), bool)


def only(fields: Fields, rows: Mask) -> Fields:
    """Keep these rows of every field."""
    return {name: cells[rows] for name, cells in fields.items()}


def find_header(rows: Sequence[Sequence[str]], known: Collection[str]) -> tuple[int, Rank]:
    """Find the header below any title: the first row with the most known names, and full width.

    Returns its place, and a rank by which to compare it with another reading of the file.
    """
    widths = [1 + sum(bool(cell.strip()) for cell in row[1:]) for row in rows]
    usual = median_high([width for width in widths if width > 1] or [1])
    ranks = [
        Rank(len(set(map(plain, row)).intersection(known)) * (width > 1), min(width, usual))
        if any(row)
        else Rank(0, 0)
        for row, width in zip(rows, widths, strict=True)
    ]
    best = max(ranks, default=Rank(0, 0))
    return (ranks.index(best) if ranks else 0), best


def tidy_cells(header: Sequence[str], columns: Sequence[Any], places: Any) -> pd.DataFrame:
    """Make cells of Arrow arrays of text, less blank rows, blank columns and repeated headers."""
    headings = unguarded(pa.array(header, pa.large_string())).to_pylist()
    blank, repeated = np.ones(len(places), bool), np.ones(len(places), bool)
    kept = []
    for heading, column in zip(headings, columns, strict=True):
        text = unguarded(column)
        empty = np.asarray(pc.equal(text, "").fill_null(True))
        blank &= empty
        if repeated.any():
            # Files that were joined each bring their byte-order mark.
            again = pc.is_in(text, pa.array([heading, f"\ufeff{heading}"], pa.large_string()))
            repeated &= np.asarray(again) if heading else empty
        if heading or not empty.all():
            cells = pc.if_else(empty, None, text) if empty.sum() > text.null_count else text
            kept.append((heading, pd.array(cells, dtype="str")))
    frame = pd.DataFrame(dict(enumerate(cells for _, cells in kept)), index=places, copy=False)
    frame.columns = pd.Index([heading for heading, _ in kept])
    unwanted = blank | repeated
    return frame[~unwanted] if unwanted.any() else frame
