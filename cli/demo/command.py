"""The demo's options, and the order of its acts."""

import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import pandas as pd
from cyclopts import Parameter, validators

from mastery.batch import train
from mastery.cli.demo.course import DemoCourse, demo_course
from mastery.cli.demo.kafka_stage import KafkaStage, open_stage
from mastery.cli.demo.playing import play_in_view
from mastery.cli.demo.retraining import drift_and_retrain
from mastery.cli.demo.steps import doing, done
from mastery.cli.demo.summary import print_summary, summary_json
from mastery.cli.demo.view import event_line
from mastery.cli.log_options import LogOptions
from mastery.cli.out_path import check_out
from mastery.cli.output import Json, notes, print_json, say
from mastery.cli.printable import printable
from mastery.cli.termination import interrupt_on_termination
from mastery.models import Model
from mastery.reports.page import counted
from mastery.schemas.mastery_event import GENERAL_SKILL

_SECONDS_IN_A_TERMINAL = 15


def demo(
    *,
    log: Path | None = None,
    q_matrix: Path | None = None,
    html: Path = Path("demo-drift.html"),
    once: bool = False,
    seconds: Annotated[
        float | None, Parameter(validator=validators.Number(gte=0, lte=86_400))
    ] = None,
    json: Json = False,
    reading: LogOptions | None = None,
) -> None:
    """Run Kafka and a worker, train on a course's earlier students, and stream the later ones.

    The simulated course drifts, so it is then retrained.

    Parameters
    ----------
    log
        Your own log. Otherwise a simulated Python course.
    q_matrix
        The skills of the log's questions. Otherwise the log's own tags, or else they are learned.
    html
        Where to write the simulated course's drift page.
    once
        Exit when the log is through. Otherwise Kafka and the worker stay up until Ctrl-C.
    seconds
        How long to spread the stream over: 15 in a terminal, and otherwise 0.
    """
    interrupt_on_termination()
    if seconds is None:
        seconds = _SECONDS_IN_A_TERMINAL if notes.is_terminal else 0
    course = demo_course(log, q_matrix, reading or LogOptions())
    if course.simulated:
        check_out("--html", html)
    whole = pd.concat([course.earlier, course.later, course.year_after])
    done("Data", f"{course.source}: {_size(whole)}")
    with open_stage() as stage:
        if isinstance(stage, KafkaStage):
            done("Kafka", f"Apache Kafka is up on {stage.connection.broker}")
        else:
            done("Tracker", "running the same tracker in this process instead")
        stage.publish(model := _train(course))
        if isinstance(stage, KafkaStage):
            with doing("Starting a worker"):
                stage.wait_for_worker()
            done("Worker", f"a Faust worker is ready; watch the class at {stage.worker_url}/")
        board = play_in_view(stage, course.later, seconds)
        done("Stream", f"{_size(course.later)} whom the model has not seen")
        # Now, before the last act adds the other years to the stage's counts.
        summary = summary_json(stage, board, course)
        if not json:
            print_summary(stage, board, course)
        retraining = drift_and_retrain(stage, course, model, html)
        if json:
            print_json(summary | {"retraining": retraining})
        if isinstance(stage, KafkaStage) and not once:
            _stay_up(stage, course)


def _train(course: DemoCourse) -> Model:
    if course.earlier["type"].notna().all():
        done("Model", "one student is too few to train on, so the parameters are the defaults")
        return Model(course=course.name, q_matrix=dict(course.q_matrix or {}))
    with doing("Training on the earlier students (a first run also compiles the kernels)"):
        model = train(course.earlier, q_matrix=course.q_matrix)
    figures = model.training and model.training.figures
    score = f"; held-out AUC {figures.auc:.2f}" if figures and figures.auc else ""
    students = counted(course.earlier["student"].nunique(), "earlier student")
    skills = counted(len(model.skills.keys() - {GENERAL_SKILL}) or 1, "skill")
    done("Model", f"{skills} fitted on {students}{score}")
    return model


def _stay_up(stage: KafkaStage, course: DemoCourse) -> None:
    # Under `make demo`, the environment is not on the PATH.
    mastery = (
        "mastery" if shutil.which("mastery") else shlex.quote(str(Path(sys.argv[0]).resolve()))
    )
    broker = f"--broker {stage.connection.broker}"
    with suppress(KeyboardInterrupt):
        say(f"\nThe class's heat map is at {stage.worker_url}/")
        say("Kafka and the worker stay up until Ctrl-C. In another terminal, try:")
        say(f"  {mastery} watch {broker} --from-start")
        say(f"  {mastery} send {broker} --course {shlex.quote(printable(course.name))} LOG.csv")
        say(f"  curl {stage.worker_url}/metrics")
        while True:
            for update in stage.take():
                notes.print(event_line(update))


def _size(log: pd.DataFrame) -> str:
    submissions = log[log["type"].isna()]
    students = counted(submissions["student"].nunique(), "student")
    return f"{counted(len(submissions), 'submission')} by {students}"
