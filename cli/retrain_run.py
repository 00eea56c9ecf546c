"""One run of the retraining job: from Kafka, through each course's review, and back to Kafka."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from msgspec.structs import replace

from mastery.batch.retraining import Review, Standing, StoredCourse, gather, review
from mastery.batch.retraining.deciding import FEWEST_NEW_SUBMISSIONS
from mastery.cli.output import say
from mastery.cli.printable import printable
from mastery.models.model import Model
from mastery.schemas import InputError, MasteryError
from mastery.schemas.drift_report import DriftReport
from mastery.schemas.retraining_status import CourseStatus, DriftTable, RunStatus
from mastery.streams import model_topic
from mastery.streams.backup import stored_log
from mastery.streams.connection import Connection
from mastery.streams.model_log import ModelLog

_PERIODS_EXPORTED = 4


@dataclass(frozen=True)
class Job:
    """The job's settings. A dry run writes nothing, not even its status."""

    connection: Connection
    course: str | None = None
    fewest_new: int = FEWEST_NEW_SUBMISSIONS
    dry_run: bool = False
    progress: Callable[[str], None] = say

    def run(self, on_review: Callable[[Review, int], object]) -> bool:
        """Pass on each course's review with its version after it. Return whether none failed."""
        started, succeeded = time.time(), True
        self._report(RunStatus(started=started))
        with self._reporting_failure(started):
            # Before the histories: whatever is published from here on outranks this run.
            models = model_topic.read_model_log(self.connection)
            for name, stored in self._courses(models).items():
                result, version = self._retrain(name, stored, models)
                succeeded &= result.decision != "failed"
                status = CourseStatus(
                    course=name,
                    decision=result.decision,
                    reason=result.reason,
                    drift=_table(result.drift) if result.drift else None,
                )
                if status != models.retraining.courses.get(name):
                    self._report(status)
                on_review(result, version)
        self._report(RunStatus(started=started, finished=time.time(), succeeded=succeeded))
        return succeeded

    def _courses(self, models: ModelLog) -> dict[str, StoredCourse | None]:
        self.progress("Reading the histories")
        with closing(stored_log(self.connection, course=self.course, unprocessed=False)) as log:
            found = gather(log)
        if self.course is None:
            # Or a course that has been erased would keep its last decision for good.
            return dict.fromkeys(sorted(models.retraining.courses)) | found
        if not found:
            raise InputError(f"course {self.course!r} has no stored submissions")
        return dict(found)

    def _retrain(
        self, course: str, stored: StoredCourse | None, models: ModelLog
    ) -> tuple[Review, int]:
        version = len(models.versions[course])
        if stored is None:
            return Review(course=course, decision="skipped", reason="no submissions"), version
        try:
            result = review(
                stored,
                self._standing(course, models),
                fewest_new=self.fewest_new,
                progress=lambda step: self.progress(f"{printable(course)}: {step}"),
            )
            return self._carry_out(result, version)
        except Exception as error:
            return Review(course=course, decision="failed", reason=explained(error)), version

    def _standing(self, course: str, models: ModelLog) -> Standing:
        versions, held = models.versions[course], models.held.get(course)
        live = Model(course=course)
        if versions:
            live = model_topic.open_model(self.connection, versions[-1])
        return Standing(
            live=live,
            version=len(versions),
            rolled_back=bool(versions and versions[-1].rollback_to),
            held=held and model_topic.open_model(self.connection, held.place),
        )

    def _carry_out(self, result: Review, version: int) -> tuple[Review, int]:
        if result.model is None or self.dry_run:
            return result, version
        hold = None if result.decision == "published" else result.reason
        if model_topic.offer(self.connection, result.model, after=version, held_because=hold):
            return result, version if hold else version + 1
        now = len(model_topic.read_model_log(self.connection).versions[result.course])
        reason = "another model was published during this run, and stands"
        return replace(result, decision="superseded", reason=reason, model=None), now

    def _report(self, status: RunStatus | CourseStatus) -> None:
        if not self.dry_run:
            model_topic.report(self.connection, status)

    @contextmanager
    def _reporting_failure(self, started: float) -> Iterator[None]:
        try:
            yield
        except Exception:
            with suppress(MasteryError):
                self._report(RunStatus(started=started, finished=time.time()))
            raise


def explained(error: Exception) -> str:
    """Say what went wrong. An unexpected error's own message could hold a student's id."""
    if isinstance(error, MasteryError):
        return str(error)
    say("".join(traceback.format_tb(error.__traceback__)).rstrip())
    return f"an unexpected {type(error).__name__}"


def _table(report: DriftReport) -> DriftTable:
    latest = {period.name for period in report.periods[-_PERIODS_EXPORTED:]}
    cells = [cell for cell in report.table if {cell.trained_on, cell.tested_on} <= latest]
    return DriftTable(drifted=report.drifted, cells=cells)
