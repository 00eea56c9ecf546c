"""The settings that each topic is created with, and those that an existing one may have."""

from collections.abc import Mapping
from typing import NamedTuple

_HOUR = 3_600_000
_DAY = 24 * _HOUR
_YEAR = 366 * _DAY
_FOR_GOOD = -1
_LARGEST_INT = 2**31 - 1

RECORD_BYTES = 8 * 1024 * 1024


class Setting(NamedTuple):
    """A value to create a topic with. Another may stand only if it is from `least` to `most`."""

    value: str | int
    least: int | None = None
    most: int | None = None

    def allows(self, actual: str) -> bool:
        if self.least is None or self.most is None:
            return actual == str(self.value)
        return self.least <= int(actual) <= self.most

    @property
    def expected(self) -> str:
        return str(self.value) + ("" if self.least is None else f" ({self.least} to {self.most})")


# A lower bound keeps data from being lost, and an upper one keeps personal data from lingering.
# Kafka deletes and compacts only closed segments, so their age is bounded too.
_BOUNDED = {"segment.ms": Setting(_DAY, 1, 31 * _DAY)}
_LARGE_RECORDS = {"max.message.bytes": Setting(RECORD_BYTES, RECORD_BYTES, _LARGEST_INT)}
_EXPIRING = {
    "cleanup.policy": Setting("delete"),
    "retention.ms": Setting(30 * _DAY, _DAY, _YEAR),
    "retention.bytes": Setting(_FOR_GOOD),
    **_BOUNDED,
    **_LARGE_RECORDS,
}
_COMPACTED = {
    "cleanup.policy": Setting("compact"),
    "max.compaction.lag.ms": Setting(7 * _DAY, 1, _YEAR),
    **_BOUNDED,
}

SHAPES: dict[str, dict[str, Setting]] = {
    # By the broker's clock: a producer that dated its records by the submissions' own times
    # would otherwise have an old export expire as it arrived.
    "submissions": {**_EXPIRING, "message.timestamp.type": Setting("LogAppendTime")},
    "updates": {
        **_COMPACTED,
        "min.compaction.lag.ms": Setting(_DAY, _HOUR, _YEAR),
        "delete.retention.ms": Setting(30 * _DAY, _DAY, _YEAR),
    },
    "rejected": _EXPIRING,
    "models": {
        "cleanup.policy": Setting("delete"),
        "retention.ms": Setting(_FOR_GOOD),
        "retention.bytes": Setting(_FOR_GOOD),
    },
    "history": {
        **_COMPACTED,
        **_LARGE_RECORDS,
        "min.compaction.lag.ms": Setting(0, 0, _YEAR),
        "delete.retention.ms": Setting(_DAY, _HOUR, _YEAR),
    },
}


def faults(role: str, actual: Mapping[str, str]) -> list[str]:
    """List how a topic's settings differ from what its role allows."""
    return [
        f"{name} is {actual[name]}, expected {setting.expected}"
        for name, setting in SHAPES[role].items()
        if name in actual and not setting.allows(actual[name])
    ]
