"""From one xAPI statement to the submission that it reports, if it reports one."""

from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

from mastery.schemas.decoding import validated
from mastery.schemas.errors import InputError
from mastery.schemas.submission import Submission
from mastery.schemas.voiding import Voiding

Shape = TypeVar("Shape")

_ANSWERS = ("answered", "evaluated")
_ASSIGNMENTS = ("assessment", "assignment", "lesson")
_SETS_OF_QUESTIONS = (*_ASSIGNMENTS, "attempt", "course", "module", "quiz")


class _Account(Struct, rename="camel"):
    home_page: str
    name: str | int


class _Actor(Struct):
    account: _Account | None = None
    mbox: str | None = None
    mbox_sha1sum: str | None = None
    openid: str | None = None


class _Definition(Struct, rename="camel"):
    type: str = ""
    interaction_type: str = ""


class _Object(Struct, rename="camel"):
    id: str
    object_type: str = "Activity"
    definition: _Definition = field(default_factory=_Definition)


class _Score(Struct):
    scaled: float | None = None
    raw: float | None = None
    min: float | None = None
    max: float | None = None


class _Result(Struct):
    success: bool | None = None
    score: _Score | None = None


class _Activities(Struct):
    parent: list[_Object] | _Object = []


class _Context(Struct, rename="camel"):
    context_activities: _Activities = field(default_factory=_Activities)


class _Verb(Struct):
    id: str


class _Heading(Struct):
    verb: _Verb


class _Statement(Struct):
    object: _Object
    actor: _Actor = field(default_factory=_Actor)
    id: str | None = None
    result: _Result | None = None
    context: _Context | None = None
    timestamp: datetime | None = None
    stored: datetime | None = None


def from_statement(statement: Any, *, course: str | None = None) -> list[Submission | Voiding]:
    """Read a decoded statement. One that reports no answer gives nothing; a bad one raises."""
    verb = _last_word(shaped(statement, _Heading).verb.id)
    if verb not in (*_ANSWERS, "scored", "voided"):
        return []
    read = shaped(statement, _Statement)
    if verb == "voided":
        voiding = validated({"type": "void", "event_id": read.object.id.lower(), "course": course})
        assert isinstance(voiding, Voiding)
        return [voiding]
    # Moodle marks an assignment with `scored`. Elsewhere that verb echoes an answer.
    if verb == "scored" and _last_word(read.object.definition.type) != "submission":
        return []
    if _is_total(read.object):
        return []
    result = read.result or _Result()
    fields = {
        "course": course,
        "student": _student(read.actor),
        "question": read.object.id,
        "event_id": read.id and read.id.lower(),
        "timestamp": read.timestamp or read.stored,
        "correct": result.success,
        "score": _share(result.score or _Score()),
        "assignment": _assignment(read.context or _Context()),
    }
    return [submission(fields)]


def shaped(value: Any, shape: type[Shape]) -> Shape:
    """Check the parts of decoded JSON that will be read."""
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(str(error).replace("`", "")) from None


def submission(fields: dict[str, Any]) -> Submission:
    """Make a checked submission. A time with no zone is in UTC, and a score stops at 0 and 1."""
    moment, score = fields["timestamp"], fields["score"]
    if moment is not None and moment.tzinfo is None:
        fields["timestamp"] = moment.replace(tzinfo=UTC)
    # Penalties and extra credit are real marks. In this order, a NaN stays and is refused.
    fields["score"] = None if score is None else min(max(score, 0.0), 1.0)
    made = validated(fields)
    assert isinstance(made, Submission)
    return made


def _last_word(iri: str) -> str:
    return iri.rstrip("/").rpartition("/")[2].lower()


def _is_total(activity: _Object) -> bool:
    """Whether this sums up questions, which have statements of their own, perhaps sent apart."""
    definition = activity.definition
    # Open edX and H5P report a problem with several parts both whole and part by part.
    if activity.object_type != "Activity" or definition.interaction_type == "compound":
        return True
    return not definition.interaction_type and _last_word(definition.type) in _SETS_OF_QUESTIONS


def _student(actor: _Actor) -> str:
    if actor.account is not None:
        # An account's name is unique only on its own site.
        return f"{actor.account.name}@{actor.account.home_page}"
    student = (actor.mbox or "").removeprefix("mailto:") or actor.mbox_sha1sum or actor.openid
    if not student:
        raise InputError("actor: has no account, mbox, mbox_sha1sum or openid")
    return student


def _share(score: _Score) -> float | None:
    # The raw mark comes first: Moodle stretches `scaled` over -1 to 1, and others over 0 to 1.
    if score.raw is None or score.max is None:
        return score.scaled
    least = score.min or 0.0
    return (score.raw - least) / (score.max - least) if score.max > least else None


def _assignment(context: _Context) -> str | None:
    parents = context.context_activities.parent
    for parent in parents if isinstance(parents, list) else [parents]:
        if _last_word(parent.definition.type) in _ASSIGNMENTS:
            return parent.id
    return None
