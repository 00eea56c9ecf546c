"""The pages as one HTML document: empty for a worker to serve, or with the figures inside."""

import gzip
import hashlib
import time
from base64 import b64encode
from collections.abc import Iterator
from importlib.resources import files

import msgspec
from markupsafe import Markup

from mastery.models.course import Course
from mastery.models.explaining import explain
from mastery.models.kernels.layout import Array
from mastery.models.recommending import bank_of, next_questions
from mastery.models.rounding import rounded_down
from mastery.models.student_copy import StudentCopy
from mastery.models.tracker import Tracker
from mastery.reports.page import render
from mastery.reports.teacher import classes
from mastery.reports.teacher.classes import ClassView, Courses, Rules
from mastery.reports.teacher.models import model_view
from mastery.reports.teacher.students import explained

_SCRIPTS = (
    "elements",
    "address",
    "figures",
    "parts",
    "sources",
    "download",
    "measures",
    "class_page",
    "student_page",
    "model_page",
    "main",
)
# Students' pages are compressed this many at a time, and the browser opens only what it shows.
_STUDENTS_IN_A_PART = 50


def served_page() -> tuple[str, str]:
    """Return the page that asks a worker for its figures, and its Content-Security-Policy."""
    page, allowed = _page([], "; connect-src 'self'")
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"
    return page, f"{policy}; {allowed}; frame-ancestors 'none'"


def saved_page(tracker: Tracker) -> str:
    """Return the pages of all of a tracker's courses, as a file that works from disk."""
    rolls, pages, parts = {}, [], list[Markup]()
    for name, course in sorted(tracker.courses.items()):
        model, version = tracker.model(name)
        steps = classes.student_rows(course, classes.members(course, None))
        rows = [row for step in steps for row in step]
        rolls[name] = classes.roll(course, None)
        first_part = len(parts)
        parts += _parts(course, [row.student for row in rows])
        pages.append(
            {
                "whole": ClassView(name, None, version, Rules.of(model), False, rows),
                "model": model_view(name, model, version),
                "first_part": first_part,
                "skills": course.catalog.skills.names,
                "questions": course.catalog.questions.names,
            }
        )
    index = {"courses": Courses(rolls), "pages": pages, "students_in_a_part": _STUDENTS_IN_A_PART}
    # With no "<" in it, no name can end the element that holds it.
    text = Markup(msgspec.json.encode(index).decode().replace("<", "\\u003c"))
    return _page([("saved", text), *((f"part-{at}", part) for at, part in enumerate(parts))])[0]


def _parts(course: Course, students: list[str]) -> Iterator[Markup]:
    for start in range(0, len(students), _STUDENTS_IN_A_PART):
        part = students[start : start + _STUDENTS_IN_A_PART]
        answers = [_student(course, student) for student in part]
        packed = gzip.compress(msgspec.json.encode(answers), 3, mtime=0)
        yield Markup(f'"{b64encode(packed).decode()}"')


def _student(course: Course, student: str) -> dict[str, object]:
    """Return what the API's explanation and recommendations give the page."""
    copy = StudentCopy(course, student)
    return {
        "view": explained(course, student, explain(copy, None, most_steps=0)),
        "steps": _step_columns(copy.moves),
        "questions": next_questions(copy, bank_of(course).items, time.time()),
    }


def _step_columns(moves: Array) -> dict[str, list[float]]:
    """Steps are most of a file, so they go as columns, with numbers for skills and questions."""
    columns = {name: moves[name] for name in ("skill", "question", "time", "correct", "streak")}
    columns |= {name: rounded_down(moves[name]) for name in ("score", "bkt", "ema")}
    return {name: column.tolist() for name, column in columns.items()}


def _page(saved: list[tuple[str, Markup]], also_allowed: str = "") -> tuple[str, str]:
    folder = files("mastery.reports.teacher")
    script = "".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # Only this script may run, and the browser itself refuses to turn any text into markup.
    allowed = (
        f"script-src 'sha256-{digest}'; require-trusted-types-for 'script'; form-action 'none'"
        + also_allowed
    )
    return render("teacher/page.html", script=Markup(script), saved=saved, allowed=allowed), allowed
