"""Many submissions to a record, since each record costs far more than each submission in it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from mastery.schemas import limits
from mastery.schemas.placement import placement

# A worker decodes a record of up to this size in one step. No submission is shorter than
# 30 bytes, so the limit on submissions in a record holds too.
RECORD_TARGET_BYTES = limits.SUBMISSION_BYTES


class Packed(NamedTuple):
    """A JSON array of submissions whose students share a partition, keyed by the first of them."""

    partition: int
    key: bytes
    value: bytes


def pack(encoded: Mapping[str, list[bytes]], partitions: int) -> Iterator[Packed]:
    """Pack each student's encoded submissions, keeping their order."""
    students: defaultdict[int, list[str]] = defaultdict(list)
    for student in encoded:
        students[placement(student) % partitions].append(student)
    for partition, placed in students.items():
        elements: list[bytes] = []
        key, size = placed[0], 1
        for student in placed:
            for element in encoded[student]:
                size += len(element) + 1
                if size > RECORD_TARGET_BYTES and elements:
                    yield Packed(partition, key.encode(), b"[%b]" % b",".join(elements))
                    elements, key, size = [], student, len(element) + 2
                elements.append(element)
        yield Packed(partition, key.encode(), b"[%b]" % b",".join(elements))
