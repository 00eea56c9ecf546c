"""The requests about one student, which their partition's owner answers."""

from collections.abc import Callable
from datetime import datetime
from http import HTTPStatus

from aiohttp import web
from msgspec import Struct

from mastery.models.advice import Recommendations
from mastery.models.tracker import Tracker
from mastery.reports.teacher.classes import group_of
from mastery.reports.teacher.students import student_view
from mastery.schemas.mastery_event import STATE_FIELDS
from mastery.streams.api.call import Call
from mastery.streams.api.errors import RequestError
from mastery.streams.api.guards import json_response
from mastery.streams.api.queries import NextQuery, SkillQuery, StudentQuery


class SkillState(Struct):
    """A student's state in one skill, as in a mastery event."""

    responses: int
    ema: float
    streak: int
    nccr: bool
    bkt: float
    mastered: bool
    first_mastered_at: datetime | None


class Mastery(Struct):
    """A student's state in each skill. `sequence` counts their accepted inputs in the course."""

    course: str
    student: str
    group: str | None
    model: int
    sequence: int
    skills: dict[str, SkillState]


async def get_mastery(call: Call, query: StudentQuery) -> web.Response:
    """Get a student's state in each skill that they have practised."""

    def mastery(tracker: Tracker, name: str) -> Mastery:
        course, student = tracker.courses[name], query.student
        skills = {
            skill: SkillState(*(getattr(event, field) for field in STATE_FIELDS))
            for skill, event in sorted(tracker.mastery(student, name).items())
        }
        # The student's own version, which lags the course's until they have been recomputed.
        held = course.storage.state.students[course.students[student]]
        model, sequence = int(held["model"]), int(held["sequence"])
        return Mastery(name, student, group_of(course, student), model, sequence, skills)

    return await _answer(call, query, mastery)


async def get_explanation(call: Call, query: SkillQuery) -> web.Response:
    """Get the responses behind a student's state in each skill, and what mastery would take."""
    return await _answer(
        call, query, lambda tracker, name: student_view(tracker, name, query.student, query.skill)
    )


async def get_recommendations(call: Call, query: NextQuery) -> web.Response:
    """Get the weakest skills and the next questions of a student, who may be a new one."""

    def recommendations(tracker: Tracker, name: str) -> Recommendations:
        count, target, among = query.count, query.target, query.candidate or None
        return tracker.recommend(query.student, name, count=count, target=target, candidates=among)

    newcomers = call.scope.group is None and call.course(query) in call.models.current
    return await _answer(call, query, recommendations, newcomers=newcomers)


async def _answer(
    call: Call,
    query: StudentQuery,
    answer: Callable[[Tracker, str], object],
    *,
    newcomers: bool = False,
) -> web.Response:
    name, partition = call.course(query), call.partitions.of(query.student)
    _, elsewhere = call.partitions.locate(call.request, [partition])
    for url, theirs in elsewhere.items():
        body = await call.partitions.ask(url, theirs, call.request)
        return web.Response(body=body, content_type="application/json")
    tracker = call.partitions.tracker(partition)
    course = tracker.courses.get(name)
    # A student of another class gets the same answer, so a token cannot tell that they exist.
    if not newcomers and (
        course is None
        or query.student not in course.students
        or call.scope.group not in (None, group_of(course, query.student))
    ):
        raise RequestError(HTTPStatus.NOT_FOUND, f"student: not known in the course {name!r}")
    return json_response(answer(tracker, name))
