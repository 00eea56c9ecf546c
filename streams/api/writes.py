"""The requests that add to the submissions topic. No rebalance holds them up."""

from collections.abc import Callable
from functools import partial
from http import HTTPStatus

from aiohttp import web
from msgspec import Struct

from mastery.schemas import Erasure
from mastery.streams.api import bodies
from mastery.streams.api.call import Call
from mastery.streams.api.guards import json_response
from mastery.streams.api.queries import CourseQuery, ErasureQuery, Query, StatementQuery

_XAPI_VERSION = {"X-Experience-API-Version": "1.0.3"}


class Accepted(Struct):
    """The event id of each posted element, in order. An erasure has none."""

    event_ids: list[str | None]


async def post_submissions(call: Call, _: Query) -> web.Response:
    """Send a submission, a correction or an erasure, or an array of them."""
    return json_response(Accepted(await _send(call, bodies.submissions)), HTTPStatus.ACCEPTED)


async def post_statements(call: Call, query: CourseQuery) -> web.Response:
    """Send xAPI statements, as a learning record store forwards them."""
    course = call.course(query)
    response = json_response(await _send(call, partial(bodies.statements, course=course)))
    response.headers.update(_XAPI_VERSION)
    return response


async def put_statement(call: Call, query: StatementQuery) -> web.Response:
    """Send one xAPI statement under its id."""
    course = call.course(query)
    await _send(call, partial(bodies.statements, course=course, statement_id=query.statement_id))
    return web.Response(status=HTTPStatus.NO_CONTENT, headers=_XAPI_VERSION)


async def erase_student(call: Call, query: ErasureQuery) -> web.Response:
    """Erase a student, and drop what they submit from now on."""
    course = query.course or call.scope.course
    call.scope.check_course(course)
    await call.sender.send([Erasure(type="erase", student=query.student, course=course)])
    return json_response(Accepted([None]), HTTPStatus.ACCEPTED)


async def _send(call: Call, decode: Callable[[bytes], bodies.Posted]) -> list[str | None]:
    posted = await bodies.read_body(call.request, decode)
    for course in {event.course for event in posted.events}:
        call.scope.check_course(course)
    await call.sender.send(posted.events)
    return posted.ids
