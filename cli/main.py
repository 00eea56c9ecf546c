"""The entry point. A command's module loads only when it runs, which keeps `--help` quick."""

import gc
import os
import sys

from cyclopts import App, Parameter
from cyclopts.config import Env

from mastery.cli.termination import exiting_on_interrupt
from mastery.schemas.errors import MasteryError

_PIPE_CLOSED = 141
# pandas and numba make 100,000 objects as they load, and each full collection walks them all.
_PARTIAL_COLLECTIONS_TO_A_FULL_ONE = 100

# Name, where the function is, and its line in `mastery --help`.
_COMMANDS: list[tuple[str, str, str]] = [
    (
        "demo",
        "demo.command:demo",
        "Run Kafka, a worker and a course's submissions on this machine.",
    ),
    ("broker", "broker:broker", "Run a local single-node Apache Kafka on loopback."),
    ("worker", "worker:worker", "Run a worker, which turns submissions into mastery events."),
    ("send", "send:send", "Send a log's submissions to Kafka."),
    ("watch", "watch:watch", "Print mastery events as JSON Lines."),
    ("rejected", "rejected:rejected", "List the rejected records, or send them again."),
    ("export", "export:export", "Back up the stored histories, erasures and models."),
    ("track", "track:track", "Track mastery in a log, with no broker."),
    ("simulate", "simulate:simulate", "Write a synthetic log with a known Q-matrix."),
    ("train", "train:train", "Fit a model to a log."),
    ("evaluate", "evaluate:evaluate", "Score a model's forecasts on a log."),
    ("compare", "compare:compare", "Cross-validate each domain model with each student model."),
    ("drift", "drift:drift", "Train on each period, test on the others, and say what drifted."),
    ("retrain", "retrain:retrain", "Retrain from the stored histories, and publish better models."),
    ("model show", "model_file:show", "Describe a model file."),
    ("model export", "model_file:export", "Write a model's Q-matrix or its parameters."),
    ("model import", "model_file:import_", "Make a model file from pyBKT's parameters."),
    ("model publish", "model_versions:publish", "Publish a model to the workers."),
    ("model list", "model_versions:list_", "List the published versions."),
    (
        "model rollback",
        "model_versions:rollback",
        "Publish an earlier version again, as a new one.",
    ),
    ("model held", "retrain_held:held", "List the models that retraining held back, or save one."),
    ("student show", "student_show:show", "Explain a student's mastery, and what to try next."),
    ("student export", "student_data:export", "Print all that is held on a student."),
    ("student erase", "student_data:erase", "Erase a student."),
    ("student restore", "student_data:restore", "Accept an erased student's submissions again."),
    ("course erase", "course:erase", "Erase every student's record in a course."),
    ("course restore", "course:restore", "Accept an erased course's submissions again."),
]
_GROUPS = {
    "course": "Erase or restore a whole course.",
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
        suppress_keyboard_interrupt=False,
    )
    for name, summary in _GROUPS.items():
        app.command(App(name=name, help=summary))
    for name, target, summary in _COMMANDS:
        group, _, leaf = name.rpartition(" ")
        (app[group] if group else app).command(f"mastery.cli.{target}", name=leaf, help=summary)
    return app


def main() -> None:
    """Run the command line. What a user can mend is reported in one line."""
    gc.set_threshold(*gc.get_threshold()[:2], _PARTIAL_COLLECTIONS_TO_A_FULL_ONE)
    try:
        with exiting_on_interrupt():
            build_app()()
    except BrokenPipeError:
        # Otherwise Python complains again as it flushes standard output on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_PIPE_CLOSED)
    except MasteryError as error:
        sys.exit(f"error: {error}")
    except UnicodeEncodeError as error:
        sys.exit(
            f"error: cannot write {error.object[error.start : error.end]!a} as {error.encoding}"
        )
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {where}{error.strerror or error}")
    finally:
        # Taking those objects apart on the way out is a quarter of a short command's time.
        gc.freeze()


def _version() -> str:
    from importlib.metadata import version

    return version("mastery-tracker")
