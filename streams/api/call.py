"""What a handler is given."""

from typing import NamedTuple

from aiohttp import web

from mastery.schemas.submission import DEFAULT_COURSE
from mastery.streams.api.partitions import Partitions
from mastery.streams.api.queries import CourseQuery
from mastery.streams.api.sender import Sender
from mastery.streams.api.tokens import Scope
from mastery.streams.model_shelf import ModelShelf


class Call(NamedTuple):
    """A request whose token has been checked, and the parts of the worker that can answer it."""

    request: web.Request
    scope: Scope
    partitions: Partitions
    models: ModelShelf
    sender: Sender

    def course(self, query: CourseQuery) -> str:
        """Return the course that the request is about, if its token allows it."""
        course = query.course or self.scope.course or DEFAULT_COURSE
        self.scope.check_course(course)
        return course
