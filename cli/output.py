"""Results go to standard output; progress and warnings go to standard error."""

import sys
from typing import Annotated

import msgspec
from cyclopts import Parameter
from rich.console import Console

Json = Annotated[bool, Parameter(name="--json", help="Print the result as JSON.")]

# Ids and skill names are users' text, and must not be read as Rich's markup.
results = Console(markup=False, emoji=False, highlight=False)
notes = Console(stderr=True, markup=False, emoji=False, highlight=False)


def say(message: str) -> None:
    """Tell the user something that is not the result."""
    notes.print(message, soft_wrap=True)


def print_json(result: object) -> None:
    """Print a result as one line of JSON."""
    sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")
    sys.stdout.buffer.flush()
