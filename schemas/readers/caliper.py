"""From one Caliper event, or an envelope of them, to the submissions that were graded."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from mastery.schemas.errors import InputError
from mastery.schemas.readers.xapi import shaped, submission
from mastery.schemas.submission import Submission


class _Entity(Struct, rename="camel"):
    id: str | None = None
    assignee: "_Entity | str | None" = None
    assignable: "_Entity | str | None" = None
    is_part_of: "_Entity | str | None" = None
    score_given: float | None = None
    max_score: float | None = None


class _Grade(Struct, rename="camel"):
    object: _Entity | str
    id: str | None = None
    generated: _Entity | str | None = None
    group: _Entity | str | None = None
    event_time: datetime | None = None


class _Envelope(Struct):
    data: list[dict[str, Any]] | None = None


def from_event(event: Any, *, course: str | None = None) -> list[Submission]:
    """Read a decoded event or envelope. Only a GradeEvent gives anything; a bad one raises."""
    data = shaped(event, _Envelope).data
    items = [event] if data is None else data
    # An envelope may describe an entity once, and refer to it elsewhere by its IRI alone.
    described = {
        entity["id"]: entity
        for item in items
        for entity in (item, item.get("generated"))
        if isinstance(entity, dict) and isinstance(entity.get("id"), str)
    }
    grades = [shaped(item, _Grade) for item in items if item.get("type") == "GradeEvent"]
    return [_submission(grade, described, course) for grade in grades]


def _submission(grade: _Grade, described: dict[str, Any], course: str | None) -> Submission:
    def entity(reference: _Entity | str | None) -> _Entity:
        if isinstance(reference, str):
            return shaped(described.get(reference, {"id": reference}), _Entity)
        return reference or _Entity()

    attempt, score = entity(grade.object), entity(grade.generated)
    student, question = entity(attempt.assignee), entity(attempt.assignable)
    if student.id is None or question.id is None:
        raise InputError("object: expected an Attempt with its assignee and its assignable")
    most = question.max_score if score.max_score is None else score.max_score
    given = score.score_given
    fields = {
        "course": course,
        "student": student.id,
        "question": question.id,
        "event_id": grade.id,
        "timestamp": grade.event_time,
        "score": given / most if given is not None and most and most > 0 else None,
        "group": entity(grade.group).id,
        "assignment": entity(question.is_part_of).id,
    }
    return submission(fields)
