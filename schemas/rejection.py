"""What the rejected topic holds: an input that could not be used, and why."""

import json
from datetime import datetime
from typing import Self

from msgspec import Struct

from mastery.schemas.envelopes import unframed
from mastery.schemas.submission import DEFAULT_COURSE, as_text

# Even spelled in base64 or with JSON's escapes, this many bytes fit the rejected topic.
_KEPT_BYTES = 1024 * 1024


class Origin(Struct, frozen=True):
    """Where an input was read. `index` is its place in the record, if that was an array."""

    topic: str
    partition: int
    offset: int
    index: int | None = None


class Rejection(Struct, kw_only=True, omit_defaults=True):
    """An input that was refused. It is in `original` if it is UTF-8, else in `original_base64`."""

    reason: str
    origin: Origin
    rejected_at: datetime
    original: str | None = None
    original_base64: bytes | None = None
    truncated: bool = False

    @classmethod
    def of(cls, original: bytes, *, reason: str, origin: Origin, rejected_at: datetime) -> Self:
        """Describe a refusal. The whole of a truncated input is still at its origin."""
        kept = original[:_KEPT_BYTES]
        text = kept.decode(errors="replace")
        is_text = text.encode() == kept and "\0" not in text
        return cls(
            reason=reason,
            origin=origin,
            rejected_at=rejected_at,
            original=text if is_text else None,
            original_base64=None if is_text else kept,
            truncated=len(kept) < len(original),
        )

    @property
    def original_bytes(self) -> bytes:
        """The input as it was sent."""
        return self.original_base64 or (self.original or "").encode()


def sender_of(original: bytes) -> tuple[str, str] | None:
    """Return the student and course of a refused input, if that much of it can be read."""
    try:
        fields = json.loads(unframed(original))
        fields = fields if "student" in fields else fields["data"]
        student, course = as_text(fields["student"], "student"), fields.get("course")
        student.encode()
        return student, DEFAULT_COURSE if course is None else as_text(course, "course")
    except (ValueError, RecursionError, TypeError, LookupError):
        return None
