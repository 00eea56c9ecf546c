"""What the retraining job says of itself. It goes through Kafka, and the workers export it."""

from typing import Literal

from msgspec import Struct

from mastery.schemas.drift_report import Cell

Decision = Literal["published", "held", "paused", "kept", "skipped", "superseded", "failed"]


class RunStatus(Struct, frozen=True, kw_only=True, tag="run"):
    """Written as a run starts and again as it ends. Times are seconds since 1970."""

    started: float
    finished: float | None = None
    succeeded: bool = False


class DriftTable(Struct, frozen=True, kw_only=True):
    """The train-by-test table of a course's latest periods."""

    drifted: bool
    cells: list[Cell]


class CourseStatus(Struct, frozen=True, kw_only=True, tag="course"):
    """The decision on one course. There is no table if this run made no drift analysis."""

    course: str
    decision: Decision
    reason: str
    drift: DriftTable | None = None


Status = RunStatus | CourseStatus
