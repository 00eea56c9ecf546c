"""Every operation of the API. The routes and the OpenAPI file are both made from this list."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any, Literal, NamedTuple, get_type_hints

from aiohttp import web

from mastery.models.advice import Recommendations
from mastery.reports.teacher.classes import ClassView, Courses, StudentRow
from mastery.reports.teacher.models import ModelView
from mastery.reports.teacher.students import StudentView
from mastery.streams.api import class_reads, student_reads, writes
from mastery.streams.api.call import Call
from mastery.streams.api.queries import Query
from mastery.streams.api.tokens import Access

_STATEMENTS = "/v1/xapi/statements"


class Operation(NamedTuple):
    """`answer` is the type of a successful response's body, and `body` names the request's."""

    method: Literal["GET", "POST", "PUT", "DELETE"]
    path: str
    handler: Callable[[Call, Any], Awaitable[web.Response]]
    answer: Any
    status: HTTPStatus = HTTPStatus.OK
    body: Literal["submissions", "statements", "statement"] | None = None

    @property
    def name(self) -> str:
        return self.handler.__name__

    @property
    def access(self) -> Access:
        return "read" if self.method == "GET" else "write"

    @property
    def scheme(self) -> str:
        """Some record stores send their Basic credentials only once they are asked to."""
        return "Basic" if self.path == _STATEMENTS else "Bearer"

    @property
    def query(self) -> type[Query]:
        """The type of the handler's second argument."""
        shape: type[Query] = list(get_type_hints(self.handler).values())[1]
        return shape


_ACCEPTED = (writes.Accepted, HTTPStatus.ACCEPTED)

OPERATIONS = [
    Operation("POST", "/v1/submissions", writes.post_submissions, *_ACCEPTED, "submissions"),
    Operation("POST", _STATEMENTS, writes.post_statements, list[str], body="statements"),
    Operation("PUT", _STATEMENTS, writes.put_statement, None, HTTPStatus.NO_CONTENT, "statement"),
    Operation("DELETE", "/v1/student", writes.erase_student, *_ACCEPTED),
    Operation("GET", "/v1/mastery", student_reads.get_mastery, student_reads.Mastery),
    Operation("GET", "/v1/explanation", student_reads.get_explanation, StudentView),
    Operation("GET", "/v1/recommendations", student_reads.get_recommendations, Recommendations),
    Operation("GET", "/v1/class", class_reads.get_class, ClassView[StudentRow]),
    Operation("GET", "/v1/courses", class_reads.get_courses, Courses),
    Operation("GET", "/v1/model", class_reads.get_model, ModelView),
]
