"""The parameters of each request. Ids go in the query, since no path can hold the id `..`."""

from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

import msgspec
from msgspec import Meta, Struct

from mastery.models.advice import COUNT, TARGET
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


class SkillQuery(StudentQuery, kw_only=True):
    skill: Annotated[Name | None, Meta(description="Default: all that they have practised.")] = None


class NextQuery(StudentQuery, kw_only=True):
    count: Annotated[int, Meta(ge=1, le=100, description="The most questions to return.")] = COUNT
    target: Annotated[float, Meta(gt=0, lt=1, description="The chance of success to aim at.")] = (
        TARGET
    )
    candidate: Annotated[
        tuple[Name, ...], Meta(description="Choose among these questions. Default: among all.")
    ] = ()


class ErasureQuery(Query, kw_only=True):
    student: Annotated[str, Meta(min_length=1, description="The student's id.")]
    course: Annotated[
        Name | None, Meta(description="Default: the token's course, or else every course.")
    ] = None


class StatementQuery(CourseQuery, kw_only=True, rename="camel"):
    statement_id: Annotated[Name, Meta(description="The statement's id.")]


Shape = TypeVar("Shape", bound=Query)

# Only these are converted: a lax conversion of them all would read the course "null" as none.
_NUMBERS = {"count": int, "target": float}


def parsed(raw_query: str, shape: type[Shape]) -> Shape:
    """Read a query strictly: with a misspelt `course`, an erasure would reach every course."""
    try:
        raw_query.encode()
        pairs = parse_qsl(raw_query, keep_blank_values=True, errors="strict")
    except UnicodeError:
        raise InputError("query: is not percent-encoded UTF-8") from None
    known = shape.__struct_encode_fields__
    given: dict[str, Any] = {}
    for name, value in pairs:
        if name not in known:
            expected = ", ".join(sorted(known)) or "none"
            raise InputError(f"{shown(name)}: unknown parameter; expected {expected}")
        if name == "candidate":
            given.setdefault(name, []).append(value)
        elif name in given:
            raise InputError(f"{name}: is given twice")
        else:
            given[name] = _number(name, value) if name in _NUMBERS else value
    try:
        return msgspec.convert(given, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"query: {str(error).replace('`', '').replace('$.', '')}") from None


def _number(name: str, text: str) -> object:
    try:
        return _NUMBERS[name](text)
    except ValueError:
        kind = _NUMBERS[name].__name__
        raise InputError(f"{name}: expected {kind}, got {shown(text)}") from None
