"""Sends an erasure or a restoration for the `student` and `course` commands."""

import sys
from typing import Annotated

from cyclopts import Parameter
from rich.prompt import Confirm
from rich.text import Text

from mastery.cli.connection_options import ConnectionOptions
from mastery.cli.output import notes, print_json, results
from mastery.cli.printable import printable
from mastery.schemas import MasteryError

Yes = Annotated[bool, Parameter(name="--yes", help="Do not ask first.")]


def confirm(what: str, yes: bool, *, if_unasked: bool) -> None:
    """Ask a person before something is erased for good. With no terminal, `if_unasked` answers."""
    if yes:
        return
    question = Text(printable(f"Erase {what}? This cannot be undone."))
    if not (
        Confirm.ask(question, console=notes, default=False) if sys.stdin.isatty() else if_unasked
    ):
        raise MasteryError("nothing was erased; --yes erases without asking")


def send(kafka: ConnectionOptions, event: dict[str, str | None], outcome: str, json: bool) -> None:
    """Send the event, and report once Kafka has it."""
    from mastery.streams.producer import Producer

    with Producer(kafka.connection()) as producer:
        sent = producer.send(event)
    if json:
        print_json(sent)
    else:
        results.print(printable(f"Sent. The workers will {outcome}."), soft_wrap=True)
