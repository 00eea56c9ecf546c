"""The entry point. A command's module loads only when it runs, which keeps `--help` quick."""

import os
import sys

from cyclopts import App, Parameter
from cyclopts.config import Env

from mastery.schemas.errors import MasteryError

_INTERRUPTED = 130
_PIPE_CLOSED = 141

# Name, where the function is, and its line in `mastery --help`.
_COMMANDS: list[tuple[str, str, str]] = []
_GROUPS = {
    "model": "Show, export, publish and roll back models.",
    "student": "Show, export or erase one student.",
}


def build_app() -> App:
    """Assemble the commands. Every option also reads from MASTERY_* in the environment."""
    app = App(
        name="mastery",
        help="Turn a stream of answers into each student's mastery of each skill.",
        config=Env("MASTERY_", command=False),
        default_parameter=Parameter(negative=()),
        version=_version,
    )
    for name, summary in _GROUPS.items():
        app.command(App(name=name, help=summary))
    for name, target, summary in _COMMANDS:
        group, _, leaf = name.rpartition(" ")
        (app[group] if group else app).command(f"mastery.cli.{target}", name=leaf, help=summary)
    return app


def main() -> None:
    """Run the command line. What a user can mend is reported in one line."""
    try:
        build_app()()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        # Otherwise Python complains again as it flushes standard output on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_PIPE_CLOSED)
    except MasteryError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {where}{error.strerror or error}")


def _version() -> str:
    from importlib.metadata import version

    return version("mastery-tracker")
