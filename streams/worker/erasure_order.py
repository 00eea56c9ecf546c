"""Keeps inputs that arrive late, forwarded or from a backup, from undoing a later decision."""

from collections import defaultdict
from typing import NamedTuple

from mastery.schemas import CourseErasure, Erasure, Submission
from mastery.schemas.erasure import is_from_a_backup, is_restoration, student_hash
from mastery.streams.history.format import Decided, DecidedKey
from mastery.streams.history.writer import HistoryWriter

_NEVER = Decided()


class Ruling(NamedTuple):
    """What an erasure or a restoration comes to.

    `events` leave things as the latest decision has them. If a restoration takes effect here only
    now, `restored_at` is when Kafka received it: what came since has been dropped or erased.
    """

    events: list[Erasure | CourseErasure]
    restored_at: int | None = None


class ErasureOrder:
    """When each student or course was last erased and restored, by the time Kafka received it."""

    def __init__(self, decided: dict[DecidedKey, Decided], history: HistoryWriter) -> None:
        self._decided, self._history = decided, history
        # For each student's hash, from whichever course. Under None, of any whole course.
        self._last_erased: defaultdict[str | None, int] = defaultdict(int)
        self._latest_erasure = 0
        for key, times in decided.items():
            self._note_erasure(key.digest, times.erased)

    def was_erased_since(self, submission: Submission, received: int) -> bool:
        """Whether an erasure that came after this submission has overtaken it."""
        if received >= self._latest_erasure:
            return False
        digest, course = student_hash(submission.student), submission.course
        keys = (DecidedKey(digest, course), DecidedKey(digest, None), DecidedKey(None, course))
        return any(self._decided.get(key, _NEVER).erased > received for key in keys)

    def rule_on(self, event: Erasure | CourseErasure, received: int, *, forwarded: bool) -> Ruling:
        """Note an event, and say what it comes to."""
        digest = event.digest if isinstance(event, Erasure) else None
        key, everywhere = DecidedKey(digest, event.course), DecidedKey(digest, None)
        times = self._decided.setdefault(key, Decided())
        restored = max(times.restored, self._decided.get(everywhere, _NEVER).restored)
        if is_restoration(event):
            times.restored = max(times.restored, received)
            if forwarded and times.erased > received:
                ruling = Ruling([])
            else:
                late = forwarded and self._last_erased.get(digest, 0) > restored
                ruling = Ruling([event], received if late else None)
        elif restored and is_from_a_backup(event):
            return Ruling([])
        else:
            times.erased = max(times.erased, received)
            self._note_erasure(digest, received)
            # Even if a restoration has overtaken it, what it erases must go.
            overtaken = forwarded and restored > received
            ruling = (
                Ruling([event, _restoration(event)], restored) if overtaken else Ruling([event])
            )
        self._history.decided(key, times)
        return ruling

    def _note_erasure(self, digest: str | None, received: int) -> None:
        self._last_erased[digest] = max(self._last_erased[digest], received)
        self._latest_erasure = max(self._latest_erasure, received)


def _restoration(erasure: Erasure | CourseErasure) -> Erasure | CourseErasure:
    if isinstance(erasure, CourseErasure):
        return CourseErasure(type="restore_course", course=erasure.course)
    return Erasure(type="restore", student_hash=erasure.digest, course=erasure.course)
