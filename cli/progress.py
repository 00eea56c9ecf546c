"""Showing the steps of a long job."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mastery.cli.output import notes, say


@contextmanager
def steps(title: str) -> Iterator[Callable[[str], None]]:
    """Yield a way to name each step: beside a spinner in a terminal, and elsewhere on a line."""
    with notes.status(title) as status:
        yield status.update if notes.is_terminal else say
