"""What a record's JSON may be wrapped in: Confluent's framing, or a CloudEvent."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

# Confluent's serializers put a schema's id, or its GUID, before the JSON.
_FRAMING_BYTES = {b"\x00": 5, b"\x01": 17}
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def is_framed(value: bytes) -> bool:
    """Whether a record starts with Confluent's framing."""
    return value[:1] in _FRAMING_BYTES


def unframed(value: bytes) -> bytes:
    """Return a record's JSON, without Confluent's framing."""
    return value[_FRAMING_BYTES.get(value[:1], 0) :]


class CloudEvent(NamedTuple):
    """What a CloudEvent lends to a submission that has none of its own. Neither is checked yet."""

    event_id: Any
    timestamp: Any

    @classmethod
    def of(cls, attributes: Mapping[str, Any]) -> Self:
        """Read the attributes. An id is unique only within its source, unless it is a UUID."""
        name, source = attributes.get("id"), attributes.get("source")
        if source and name not in (None, "") and not _UUID.fullmatch(str(name)):
            name = f"{source} {name}"
        return cls(name, attributes.get("time"))

    @classmethod
    def in_headers(cls, headers: Mapping[str, bytes | None]) -> Self | None:
        """Read a binary CloudEvent, if the record is one."""
        attributes = {
            name: value.decode(errors="backslashreplace")
            for name in ("id", "source", "time")
            if (value := headers.get(f"ce_{name}"))
        }
        return cls.of(attributes) if "id" in attributes else None
