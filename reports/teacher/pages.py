"""The pages as one HTML document: empty for a worker to serve, or with the figures inside."""

import gzip
import hashlib
from base64 import b64encode
from collections.abc import Iterator
from importlib.resources import files

import msgspec
from markupsafe import Markup

from mastery.models.tracker import Tracker
from mastery.reports.page import render
from mastery.reports.teacher import classes
from mastery.reports.teacher.classes import ClassView, Courses, Rules, StudentRow
from mastery.reports.teacher.models import model_view
from mastery.reports.teacher.students import student_view

_SCRIPTS = (
    "elements",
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
        whole = ClassView(name, None, version, Rules.of(model), False, rows)
        view = model_view(name, model, version)
        pages.append({"whole": whole, "model": view, "first_part": len(parts)})
        parts += _parts(tracker, name, rows)
    index = {"courses": Courses(rolls), "pages": pages, "students_in_a_part": _STUDENTS_IN_A_PART}
    # With no "<" in it, no name can end the element that holds it.
    text = Markup(msgspec.json.encode(index).decode().replace("<", "\\u003c"))
    return _page([("saved", text), *((f"part-{at}", part) for at, part in enumerate(parts))])[0]


def _parts(tracker: Tracker, course: str, rows: list[StudentRow]) -> Iterator[Markup]:
    for start in range(0, len(rows), _STUDENTS_IN_A_PART):
        answers = [
            _student(tracker, course, row.student)
            for row in rows[start : start + _STUDENTS_IN_A_PART]
        ]
        packed = gzip.compress(msgspec.json.encode(answers), 4, mtime=0)
        yield Markup(f'"{b64encode(packed).decode()}"')


def _student(tracker: Tracker, course: str, student: str) -> dict[str, object]:
    """Return the API's two answers, less what the page does not show. Steps are most of a file."""
    view = student_view(tracker, course, student)
    steps = [
        [
            (s.question, s.timestamp, s.correct, _short(s.bkt), _short(s.ema), s.streak)
            for s in why.steps
        ]
        for why in view.skills
    ]
    view.skills = [msgspec.structs.replace(why, steps=[]) for why in view.skills]
    return {"view": view, "steps": steps, "questions": tracker.recommend(student, course).questions}


def _short(share: float) -> float:
    """Rounded down, as the page rounds."""
    return int(share * 1000 + 1e-8) / 1000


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
