"""The requests that gather from every partition, in steps short enough not to delay tracking."""

import asyncio
import gzip
import hashlib
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec
from aiohttp import web
from msgspec import Raw

from mastery.models.model import Model
from mastery.reports.teacher import classes
from mastery.reports.teacher.classes import ClassView, Courses, Roll, Rules
from mastery.reports.teacher.models import model_view
from mastery.schemas import InputError
from mastery.streams.api.call import Call
from mastery.streams.api.errors import unavailable
from mastery.streams.api.guards import json_response
from mastery.streams.api.queries import ClassQuery, CourseQuery, Query

MOST_STUDENTS = 20_000

_TOO_MANY = f"group: this is over {MOST_STUDENTS:,} students, which is the limit; choose a class"
_WORTH_COMPRESSING_BYTES = 32 * 1024

_encode = msgspec.json.Encoder().encode

Part = TypeVar("Part")


async def get_courses(call: Call, _: Query) -> web.Response:
    """List the courses and their classes."""

    async def here(partitions: list[int]) -> list[Courses]:
        parts = []
        for partition in partitions:
            for name in list(call.partitions.tracker(partition).courses):
                course = call.partitions.tracker(partition).courses.get(name)
                if course and call.scope.course in (None, name):
                    parts.append(Courses({name: classes.roll(course, call.scope.group)}))
                    await asyncio.sleep(0)
        return parts

    rolls: dict[str, Roll] = {}
    for part in await _gather(call, here, Courses):
        for name, roll in part.courses.items():
            if roll.students:
                rolls.setdefault(name, Roll(0, {})).add(roll)
    return json_response(Courses(dict(sorted(rolls.items()))))


async def get_class(call: Call, query: ClassQuery) -> web.Response:
    """Get every student's standing in every skill, for a class or a whole course."""
    name, group = call.course(query), call.scope.narrowed(query.group)
    model, version = _current(call, name)

    async def here(partitions: list[int]) -> list[ClassView[Raw]]:
        view = ClassView[Raw](name, group, version, Rules.of(model), False, [])
        for partition in partitions:
            await _add_partition(call, partition, view)
        return [view]

    whole, *others = await _gather(call, here, ClassView[Raw])
    for part in others:
        whole.students += part.students
        whole.recomputing |= part.recomputing or part.model != version
    if len(whole.students) > MOST_STUDENTS:
        raise InputError(_TOO_MANY)
    return await _large_response(call.request, whole)


async def get_model(call: Call, query: CourseQuery) -> web.Response:
    """Get a course's model: its policy, skills, Q-matrix and latest drift result."""
    name = call.course(query)
    call.partitions.check_settled()
    await call.models.catch_up()
    return await _large_response(call.request, model_view(name, *_current(call, name)))


def _current(call: Call, course: str) -> tuple[Model, int]:
    current = call.models.current.get(course)
    return (current.model, current.published.version) if current else (Model(), 0)


async def _add_partition(call: Call, partition: int, view: ClassView[Raw]) -> None:
    course = call.partitions.tracker(partition).courses.get(view.course)
    if course is None:
        return
    students = classes.members(course, view.group)
    if len(view.students) + len(students) > MOST_STUDENTS:
        raise InputError(_TOO_MANY)
    view.recomputing |= bool(len(course.stale())) or course.binding.version != view.model
    for rows in classes.student_rows(course, students):
        # A student may have changed class since the step before.
        view.students += [Raw(_encode(row)) for row in rows if view.group in (None, row.group)]
        await asyncio.sleep(0)
        if call.partitions.tracker(partition).courses.get(view.course) is not course:
            raise unavailable("the course was recovered or erased during this request")


async def _gather(
    call: Call, here: Callable[[list[int]], Awaitable[list[Part]]], shape: type[Part]
) -> list[Part]:
    """Return this worker's parts and then the others'. If one is missing, so is the whole."""
    own, elsewhere = call.partitions.locate(call.request)
    asking = [call.partitions.ask(url, theirs, call.request) for url, theirs in elsewhere.items()]
    work: list[Awaitable[Any]] = [here(own), *asking]
    answers = await asyncio.gather(*work, return_exceptions=True)
    for answer in answers:
        if isinstance(answer, BaseException):
            raise answer
    parts: Any = answers
    return [*parts[0], *(msgspec.json.decode(body, type=shape) for body in parts[1:])]


async def _large_response(request: web.Request, value: object) -> web.Response:
    """A page asks again and again, so what has not changed is not sent twice."""
    body = _encode(value)
    large = len(body) > _WORTH_COMPRESSING_BYTES
    digest = await asyncio.to_thread(hashlib.sha256, body) if large else hashlib.sha256(body)
    headers = {"ETag": f'W/"{digest.hexdigest()[:32]}"', "Vary": "Accept-Encoding"}
    if request.headers.get("If-None-Match") == headers["ETag"]:
        return web.Response(status=HTTPStatus.NOT_MODIFIED, headers=headers)
    if large and "gzip" in request.headers.get("Accept-Encoding", ""):
        body = await asyncio.to_thread(gzip.compress, body, 1)
        headers["Content-Encoding"] = "gzip"
    return web.Response(body=body, content_type="application/json", headers=headers)
