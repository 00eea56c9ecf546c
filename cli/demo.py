"""`mastery demo`: the whole product on one machine, as a series of acts on one stage."""

import math
import shlex
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import pandas as pd
from cyclopts import Parameter, validators
from rich.live import Live

from mastery.batch import train
from mastery.cli.demo_board import Board
from mastery.cli.demo_course import DemoCourse, demo_course
from mastery.cli.demo_retraining import retraining_act
from mastery.cli.demo_stage import KafkaStage, Stage, open_stage
from mastery.cli.demo_steps import doing, done
from mastery.cli.demo_view import LiveView, event_line, summary_table
from mastery.cli.log_options import LogOptions
from mastery.cli.output import Json, notes, print_json, results, say
from mastery.cli.printable import printable
from mastery.cli.termination import interrupt_on_termination
from mastery.models import Model
from mastery.reports.page import counted
from mastery.schemas.mastery_event import GENERAL_SKILL

_SECONDS_IN_A_TERMINAL = 15
_FRAMES_A_SECOND = 10
_MOST_ROWS_A_FRAME = 5000
_LINES_WHEN_PIPED = 5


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
        board = Board()
        _stream(stage, board, course.later, seconds)
        summary = _summary(stage, board, course)
        if not json:
            _print_summary(stage, board, course)
        loop = retraining_act(
            stage, course, model, html, lambda log: [*_play(stage, Board(), log, 0)]
        )
        if json:
            print_json(summary | {"retraining": loop})
        if isinstance(stage, KafkaStage) and not once:
            _stay(stage, course)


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


def _stream(stage: Stage, board: Board, log: pd.DataFrame, seconds: float) -> None:
    if notes.is_terminal:
        view = LiveView(board, log)
        with Live(console=notes, transient=True, auto_refresh=False) as live:
            for sent in _play(stage, board, log, seconds):
                live.update(view.render(sent, notes.size), refresh=True)
    else:
        step = math.ceil(len(log) / _LINES_WHEN_PIPED)
        for start in range(0, len(log), step):
            *_, sent = _play(stage, board, log[start : start + step], seconds / _LINES_WHEN_PIPED)
            gained = f"mastery gained {board.changes['gained']:,} times"
            say(f"  {start + sent:,} submissions, {board.events:,} events, {gained}")
    done("Stream", f"{_size(log)} whom the model has not seen")


def _play(stage: Stage, board: Board, log: pd.DataFrame, seconds: float) -> Iterator[int]:
    """Send the log a part at a time, and yield how many rows have gone as the events come back."""
    frames = max(round(seconds * _FRAMES_A_SECOND), 1)
    step = min(math.ceil(len(log) / frames), _MOST_ROWS_A_FRAME)
    started = time.monotonic()
    for start in range(0, len(log), step):
        stage.send(log.iloc[start : start + step])
        sent = min(start + step, len(log))
        due = started + seconds * sent / len(log)
        while updates := stage.take():
            board.add(updates)
            if time.monotonic() >= due:
                break
        yield sent
        time.sleep(max(due - time.monotonic(), 0))
    while not stage.settled():
        board.add(stage.take())
        yield len(log)


def _summary(stage: Stage, board: Board, course: DemoCourse) -> dict[str, object]:
    return {
        "course": course.name,
        "simulated": course.simulated,
        "kafka": isinstance(stage, KafkaStage),
        "inputs": dict(stage.results.counts),
        "events": board.events,
        "skills": [standing._asdict() for standing in board.standings()],
    }


def _print_summary(stage: Stage, board: Board, course: DemoCourse) -> None:
    standings, counts = board.standings(), stage.results.counts
    label = " (simulated data)" if course.simulated else ""
    results.print(f"\nMastery in {printable(course.name)}{label}\n", style="bold")
    results.print(summary_table(board), "")
    inputs = ", ".join(f"{count:,} {result}" for result, count in counts.items() if count)
    lines = [
        f"Submissions: {inputs}.",
        f"Mastery events: {board.events:,}. Mastery was gained {board.changes['gained']:,} times"
        f" and lost {board.changes['lost']:,}.",
    ]
    lines += [f"The first rejection: {first.reason}" for first in stage.results.rejected[:1]]
    if isinstance(stage, KafkaStage):
        values = sum(standing.students for standing in standings)
        lines.append(
            f"All {values:,} final values from Kafka equal those of the tracker in-process."
        )
    results.print("\n".join(lines), end="\n\n", soft_wrap=True)


def _stay(stage: KafkaStage, course: DemoCourse) -> None:
    broker = f"--broker {stage.connection.broker}"
    with suppress(KeyboardInterrupt):
        say(f"\nThe class's heat map is at {stage.worker_url}/")
        say("Kafka and the worker stay up until Ctrl-C. In another terminal, try:")
        say(f"  mastery watch {broker} --from-start")
        say(f"  mastery send {broker} --course {shlex.quote(printable(course.name))} LOG.csv")
        say(f"  curl {stage.worker_url}/metrics")
        while True:
            for update in stage.take():
                notes.print(event_line(update))


def _size(log: pd.DataFrame) -> str:
    submissions = log[log["type"].isna()]
    students = counted(submissions["student"].nunique(), "student")
    return f"{counted(len(submissions), 'submission')} by {students}"
