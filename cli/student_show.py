"""`mastery student show`."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from rich import box
from rich.table import Table

from mastery.cli.connection_options import LOCAL_KAFKA, ConnectionOptions
from mastery.cli.log_options import LogOptions
from mastery.cli.output import Json, print_json, results, say
from mastery.cli.printable import printable
from mastery.models.advice import COUNT, RECENT, TARGET, Explanation, Recommendations, Step
from mastery.models.model import Model
from mastery.models.rounding import rounded_down
from mastery.models.tracker import Tracker
from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError
from mastery.schemas.log_columns import listed


def show(
    student: str,
    /,
    *,
    log: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    model: Path | None = None,
    q_matrix: Path | None = None,
    skill: str | None = None,
    count: int = COUNT,
    target: float = TARGET,
    candidate: list[str] | None = None,
    recent: int = RECENT,
    json: Json = False,
    reading: LogOptions | None = None,
    kafka: ConnectionOptions = LOCAL_KAFKA,
) -> None:
    """Explain a student's mastery, and what to try next.

    Parameters
    ----------
    student
        The student's id.
    log
        Read this log, and not a running deployment.
    model
        With --log: a model file from `mastery train`.
    q_matrix
        With --log: each question's skills. It overrules the model's and the log's own.
    skill
        List the responses in this skill, and how each moved its scores.
    count
        How many questions and weak skills to recommend.
    target
        The chance of success to aim for.
    candidate
        Recommend only this question. Repeat it for each.
    recent
        Leave out questions solved within this many of the student's latest responses.
    """
    reading, at = reading or LogOptions(), None
    if log:
        tracker, at = _from_log(log, model, q_matrix, reading)
    elif model or q_matrix:
        raise InputError("--model and --q-matrix need --log: a deployment has its own models")
    else:
        from mastery.streams.stored import tracker_of_student

        tracker = tracker_of_student(kafka.connection(), student)
    course = _course_of(tracker, student, reading.course)
    skills = tracker.explain(student, course, skill=skill)
    advice = tracker.recommend(
        student, course, count=count, target=target, candidates=candidate, recent=recent, at=at
    )
    if advice.unknown:
        say(printable(f"Left out, as the course has no such questions: {listed(advice.unknown)}"))
    if json:
        print_json({"skills": skills, "recommendations": advice})
        return
    _line(f"Student {student}, in course {course}")
    if skill is None:
        _print_skills(skills)
    else:
        _print_steps(skills[0])
    _print_advice(advice)


def _from_log(
    path: Path, model: Path | None, q_matrix: Path | None, reading: LogOptions
) -> tuple[Tracker, datetime | None]:
    """Track the whole log, since other students' submissions tell what questions there are."""
    from mastery.cli.track import models_for

    trained = Model.load(model) if model else None
    skills = reading.read_q_matrix(q_matrix) if q_matrix else {}
    log = reading.read(path, default_course=trained.course if trained else None)
    submissions = log[log["type"].isna()]
    tracker = Tracker(*models_for(submissions, trained, skills, reading.course))
    if rejected := tracker.apply_log(log).rejected:
        say(f"Rows rejected: {len(rejected):,}. `mastery track` lists them.")
    times = submissions["timestamp"].dropna()
    return tracker, times.max().to_pydatetime() if len(times) else None


def _course_of(tracker: Tracker, student: str, wanted: str | None) -> str:
    courses = sorted(name for name, course in tracker.courses.items() if student in course.students)
    if not courses or wanted not in (None, *courses):
        where = "" if wanted is None else f" in the course {shown(wanted)}"
        raise InputError(f"there are no submissions by the student {shown(student)}{where}")
    if wanted is None and len(courses) > 1:
        raise InputError(f"the student is in several courses ({listed(courses)}): give --course")
    return wanted or courses[0]


def _print_skills(skills: list[Explanation]) -> None:
    rows = (
        (
            why.skill,
            f"{sum(step.correct for step in why.steps)} of {why.responses}",
            f"{rounded_down(why.ema):.3f}",
            f"{why.streak}",
            f"{rounded_down(why.bkt):.3f}",
            "mastered" if why.mastered else f"{why.rights_to_mastery or 'never'}",
        )
        for why in skills
    )
    _table(("skill", "right", "EMA", "streak", "BKT", "rights to mastery"), rows)
    _line("--skill NAME lists the responses behind a skill.")


def _print_steps(why: Explanation) -> None:
    def cells(step: Step) -> tuple[str, ...]:
        return (
            step.question,
            f"{step.timestamp:%Y-%m-%d %H:%M}" if step.timestamp else "",
            ("right" if step.correct else "wrong") + f" ({step.attempts})" * (step.attempts > 1),
            f"{step.ema:.2f} {step.ema_change:+.2f}",
            f"{step.streak}",
            f"{rounded_down(step.bkt):.3f} {step.bkt_change:+.3f}",
        )

    headings = ("question", "time (UTC)", "response (tries)", "EMA", "streak", "BKT")
    _table(headings, map(cells, why.steps))
    _line(f"{why.skill}: {why.reason}")


def _print_advice(advice: Recommendations) -> None:
    for title, lines in (
        ("Weakest skills", [f"{weak.skill}: {weak.reason}" for weak in advice.weakest]),
        ("Next questions", [f"{each.question}: {each.reason}" for each in advice.questions]),
    ):
        results.print()
        _line(title + (":" if lines else ": none."))
        for line in lines:
            _line(f"  {line}")


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for place, heading in enumerate(headings):
        table.add_column(heading, justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    results.print(table)


def _line(text: str) -> None:
    results.print(printable(text), soft_wrap=True)
