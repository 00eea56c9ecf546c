"""The retraining job's status, which lies on the models topic between the models."""

import msgspec

from mastery.schemas.retraining_status import CourseStatus, DriftTable, RunStatus, Status
from mastery.streams.records import Outgoing

HEADER = "mastery-retraining"

_decode = msgspec.json.Decoder(Status).decode


def status_record(status: Status) -> Outgoing:
    """Return the record that reports a status."""
    return None, msgspec.json.encode(status), [(HEADER, b"")]


class RetrainingLog:
    """The latest of each kind of status."""

    def __init__(self) -> None:
        self.last_ended: RunStatus | None = None
        self.last_success: float | None = None
        # When the first of the runs since the last one that ended began. A killed run leaves it.
        self.unfinished_since: float | None = None
        self.courses: dict[str, CourseStatus] = {}
        self.drift: dict[str, DriftTable] = {}

    def add(self, value: bytes) -> Status | None:
        """Take the next status. One that cannot be read is passed over: no mastery rests on it."""
        try:
            status: Status = _decode(value)
        except (msgspec.DecodeError, UnicodeError):
            return None
        if isinstance(status, CourseStatus):
            self.courses[status.course] = status
            if status.drift:
                self.drift[status.course] = status.drift
        elif status.finished is None:
            self.unfinished_since = self.unfinished_since or status.started
        else:
            self.last_ended, self.unfinished_since = status, None
            if status.succeeded:
                self.last_success = status.finished
        return status
