"""Keeps forwarded inputs, which arrive late, from undoing an erasure or a restoration."""

from mastery.schemas import CourseErasure, Erasure, Submission
from mastery.schemas.erasure import student_hash
from mastery.streams.history.format import Decided, DecidedKey
from mastery.streams.history.writer import HistoryWriter

_NEVER = Decided()


class ErasureOrder:
    """When each student or course was last erased and restored, by the time Kafka received it."""

    def __init__(self, decided: dict[DecidedKey, Decided], history: HistoryWriter) -> None:
        self._decided, self._history = decided, history
        self._latest_erasure = max((times.erased for times in decided.values()), default=0)

    def was_erased_since(self, submission: Submission, received: int) -> bool:
        """Whether an erasure that came after this submission has overtaken it."""
        if received >= self._latest_erasure:
            return False
        digest, course = student_hash(submission.student), submission.course
        keys = (DecidedKey(digest, course), DecidedKey(digest, None), DecidedKey(None, course))
        return any(self._decided.get(key, _NEVER).erased > received for key in keys)

    def in_order(
        self, event: Erasure | CourseErasure, received: int, *, forwarded: bool
    ) -> list[Erasure | CourseErasure]:
        """Note an event, and return those that leave things as the latest decision has them."""
        digest = event.digest if isinstance(event, Erasure) else None
        key = DecidedKey(digest, event.course)
        times = self._decided.setdefault(key, Decided())
        if event.type.startswith("restore"):
            times.restored = max(times.restored, received)
            events = [] if forwarded and times.erased > received else [event]
        else:
            times.erased = max(times.erased, received)
            self._latest_erasure = max(self._latest_erasure, received)
            everywhere = self._decided.get(DecidedKey(digest, None), _NEVER)
            overtaken = forwarded and max(times.restored, everywhere.restored) > received
            # What it erases must go all the same.
            events = [event, _restoration(event)] if overtaken else [event]
        self._history.decided(key, times)
        return events


def _restoration(erasure: Erasure | CourseErasure) -> Erasure | CourseErasure:
    if isinstance(erasure, CourseErasure):
        return CourseErasure(type="restore_course", course=erasure.course)
    return Erasure(type="restore", student_hash=erasure.digest, course=erasure.course)
