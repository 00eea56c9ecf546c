"""Tables of results for a terminal."""

from collections.abc import Iterable

from rich import box
from rich.table import Table

from mastery.cli.printable import printable


def table_of(texts: Iterable[str], numbers: Iterable[str], rows: Iterable[Iterable[str]]) -> Table:
    """Lay out rows under headings, of columns of text and then of numbers. No cell is cut short."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in texts:
        table.add_column(heading, overflow="fold")
    for heading in numbers:
        table.add_column(heading, justify="right", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    return table
