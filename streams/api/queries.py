"""The parameters of each request. Ids go in the query, since no path can hold the id `..`."""

from typing import Annotated, TypeVar
from urllib.parse import parse_qsl

import msgspec
from msgspec import Meta, Struct

from mastery.models.model import Name
from mastery.schemas import InputError
from mastery.schemas.decoding import shown

Student = Annotated[Name, Meta(description="The student's id.")]
Course = Annotated[
    Name | None, Meta(description="Default: the token's course, or else the course `default`.")
]


class Query(Struct, kw_only=True):
    """No parameters."""


class CourseQuery(Query, kw_only=True):
    course: Course = None


class ClassQuery(CourseQuery, kw_only=True):
    group: Annotated[Name | None, Meta(description="Default: all that the token may read.")] = None


class StudentQuery(CourseQuery, kw_only=True):
    student: Student


class NextQuery(StudentQuery, kw_only=True):
    count: Annotated[int, Meta(ge=1, le=100, description="The most questions to return.")] = 5


class ErasureQuery(Query, kw_only=True):
    student: Annotated[str, Meta(min_length=1, description="The student's id.")]
    course: Annotated[
        Name | None, Meta(description="Default: the token's course, or else every course.")
    ] = None


class StatementQuery(CourseQuery, kw_only=True, rename="camel"):
    statement_id: Annotated[Name, Meta(description="The statement's id.")]


Shape = TypeVar("Shape", bound=Query)


def parsed(raw_query: str, shape: type[Shape]) -> Shape:
    """Read a query strictly: with a misspelt `course`, an erasure would reach every course."""
    try:
        raw_query.encode()
        pairs = parse_qsl(raw_query, keep_blank_values=True, errors="strict")
    except UnicodeError:
        raise InputError("query: is not percent-encoded UTF-8") from None
    known, given = shape.__struct_encode_fields__, {}
    for name, value in pairs:
        if name not in known:
            expected = ", ".join(sorted(known)) or "none"
            raise InputError(f"{shown(name)}: unknown parameter; expected {expected}")
        if name in given:
            raise InputError(f"{name}: is given twice")
        # Only the count is converted: a lax conversion would read the course "null" as none.
        is_count = name == "count" and value.isascii() and value.isdigit() and len(value) < 10
        given[name] = int(value) if is_count else value
    try:
        return msgspec.convert(given, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"query: {str(error).replace('`', '').replace('$.', '')}") from None
