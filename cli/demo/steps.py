"""How the demo says what it is doing, and what came of it."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.text import Text

from mastery.cli.output import notes, say
from mastery.cli.printable import printable


@contextmanager
def doing(what: str) -> Iterator[None]:
    if notes.is_terminal:
        with notes.status(what):
            yield
    else:
        say(f"  {what}")
        yield


def done(step: str, outcome: str) -> None:
    notes.print(Text.assemble((f"{step:9}", "bold cyan"), printable(outcome)), soft_wrap=True)
