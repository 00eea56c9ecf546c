"""How models lie on their topic: in parts, each small enough for a broker with default limits.

A version is the order in which a course's complete models arrive. It does not depend on whether
this release can read a model, so every reader numbers them alike.

A model may be offered on condition that its course still has so many versions. The topic has one
partition, so every reader also agrees on whether that held, and no lock is needed.
"""

import hashlib
import secrets
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from mastery.schemas import InputError
from mastery.schemas.retraining_status import CourseStatus
from mastery.streams import retraining_log
from mastery.streams.records import Outgoing

LARGEST_MODEL_BYTES = 512 * 1024 * 1024

_HEADER = "mastery-model"
_PART_BYTES = 512 * 1024


class _Part(Struct, omit_defaults=True):
    """The header of a record whose value is one part of a model file compressed with zlib."""

    upload: str
    course: str
    number: Annotated[int, Meta(ge=0)]
    parts: Annotated[int, Meta(ge=1)]
    sha256: str
    rollback_to: int | None = None
    after: int | None = None
    held_because: str | None = None


class Published(Struct, frozen=True):
    """One version of a course's model. `rollback_to` names the version that it repeats."""

    course: str
    version: int
    published_at: datetime
    rollback_to: int | None
    sha256: str
    offsets: tuple[int, ...]


class Held(NamedTuple):
    """Where a model lies that waits for a person, and why it waits."""

    place: Published
    reason: str


@dataclass
class _Upload:
    started: float
    reported: bool
    offsets: list[int] = field(default_factory=list)
    digest: Any = field(default_factory=hashlib.sha256)


def model_records(
    course: str,
    model_file: bytes,
    rollback_to: int | None,
    *,
    after: int | None = None,
    held_because: str | None = None,
) -> Iterator[Outgoing]:
    """Return the records that publish a model file.

    With `after`, they count only if that is still the course's latest version when they arrive.
    A held model becomes no version: it waits for a person, until the next version replaces it.
    """
    if len(model_file) > LARGEST_MODEL_BYTES:
        raise InputError(f"the model is over the limit of {LARGEST_MODEL_BYTES:,} bytes")
    data, upload = zlib.compress(model_file), secrets.token_hex(16)
    starts, digest = range(0, len(data), _PART_BYTES), hashlib.sha256(data).hexdigest()
    for number, start in enumerate(starts):
        part = _Part(upload, course, number, len(starts), digest, rollback_to, after, held_because)
        value = data[start : start + _PART_BYTES]
        yield upload.encode(), value, [(_HEADER, msgspec.json.encode(part))]


def model_file(values: Iterable[bytes]) -> bytes:
    """Put a model file together from the values of its parts."""
    try:
        return zlib.decompressobj().decompress(b"".join(values), LARGEST_MODEL_BYTES)
    except zlib.error as error:
        raise InputError(f"the model is damaged: {error}") from None


class ModelLog:
    """The versions that a topic's records add up to. It keeps their places, not their bytes."""

    def __init__(self) -> None:
        self.versions: defaultdict[str, list[Published]] = defaultdict(list)
        self.held: dict[str, Held] = {}
        self.retraining = retraining_log.RetrainingLog()
        self._uploads: dict[str, _Upload] = {}
        self._refusals: list[str] = []

    def add(self, record: Any) -> None:
        """Take the topic's next record."""
        headers = dict(record.headers)
        if retraining_log.HEADER in headers:
            status = self.retraining.add(record.value or b"")
            # On later data the live model is as good as any, so nobody need review the held one.
            if isinstance(status, CourseStatus) and status.decision == "kept":
                self.held.pop(status.course, None)
            return
        try:
            part = msgspec.json.decode(headers.get(_HEADER) or b"", type=_Part)
        except (msgspec.DecodeError, UnicodeError):
            self._refusals.append(f"offset {record.offset} is not from `mastery model publish`")
            return
        # What a killed retraining job leaves is not worth reporting: the next run makes it good.
        begun = _Upload(record.timestamp / 1000, reported=part.after is not None)
        upload = self._uploads.setdefault(part.upload, begun)
        if part.number < len(upload.offsets):
            return
        upload.offsets.append(record.offset)
        upload.digest.update(record.value or b"")
        if part.number < part.parts - 1:
            return
        del self._uploads[part.upload]
        if upload.digest.hexdigest() != part.sha256:
            self._refusals.append(f"the model that ends at offset {record.offset} is damaged")
            return
        versions, time = self.versions[part.course], datetime.fromtimestamp(upload.started, UTC)
        if part.after not in (None, len(versions)):
            return
        version, offsets = len(versions) + 1, tuple(upload.offsets)
        arrived = Published(part.course, version, time, part.rollback_to, part.sha256, offsets)
        if part.held_because:
            self.held[part.course] = Held(arrived, part.held_because)
        else:
            versions.append(arrived)
            self.held.pop(part.course, None)

    def take_refusals(self, abandoned_before: float) -> list[str]:
        """Return what has been found wrong since the last call, half-published models too."""
        for upload in self._uploads.values():
            if not upload.reported and upload.started < abandoned_before:
                upload.reported = True
                start = upload.offsets[0]
                self._refusals.append(f"the model that starts at offset {start} is half-published")
        refusals, self._refusals = self._refusals, []
        return refusals
