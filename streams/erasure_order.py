"""Makes erasures and restorations count in the order that Kafka received them.

A forwarded input reaches its partition after others that were sent later. So one rule says what
counts, whatever the order of arrival: a submission is kept if it was received after the first
restoration that followed the last erasure.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from mastery.schemas import CourseErasure, Erasure
from mastery.schemas.erasure import is_from_a_backup, is_restoration, student_hash
from mastery.streams.history.format import Decided, DecidedKey
from mastery.streams.records import Moment

Decision = Erasure | CourseErasure
# One student's decisions by course, with None for every course. Or a course's own, under None.
Timeline = dict[str | None, Decided]

_ALWAYS, _NEVER = Moment(-(2**63), 0, 0), Moment(2**63 - 1, 0, 0)
_LATEST = _NEVER._replace(offset=-1)
_UNDECIDED = Decided()
_RESTORATIONS_KEPT = 64


class Ruling(NamedTuple):
    """What a decision comes to. `events` leave a tracker as the timeline has things.

    `was_kept` is the rule for the submissions that the tracker still holds of the student or the
    course. If a late decision has cost some that count, the first was received after `missed_from`.
    """

    events: list[Decision]
    was_kept: Timeline
    missed_from: Moment | None = None


class ErasureOrder:
    """The timeline of each student and course that has ever been erased or restored."""

    def __init__(
        self,
        decided: dict[DecidedKey, Decided],
        store: Callable[[DecidedKey, Decided], object] = lambda *_: None,
    ) -> None:
        self._timelines: defaultdict[DecidedKey, Timeline] = defaultdict(dict)
        for key, times in decided.items():
            subject, course = _place(key)
            self._timelines[subject][course] = times
        self._store = store

    def keeps(self, student: str, course: str, received: Moment = _LATEST) -> bool:
        """Whether a submission counts that Kafka received at a moment, by default after all."""
        return not self._timelines or all(
            kept_by(self._timelines.get(subject, {}), course, received)
            for subject in subjects_of(student, course)
        )

    def rule_on(self, event: Decision, received: Moment, *, forwarded: bool) -> Ruling:
        """Note a decision, and say what it comes to."""
        subject, course = _place(key_of(event))
        timeline = self._timelines[subject]
        before, last = dict(timeline), _last(timeline.values())
        if is_from_a_backup(event) and _restorations(timeline, course):
            return Ruling([], before)
        if not forwarded:
            # Within a partition the offsets decide, even if a broker's clock has gone back.
            received = max(received, last._replace(place=last.place + 1))
        erased, restored = (old := timeline.get(course, _UNDECIDED)).erased, old.restored
        if is_restoration(event):
            restored = _thinned(sorted({*restored, received}))
        elif received > max(erased or _ALWAYS, timeline.get(None, _UNDECIDED).erased or _ALWAYS):
            erased, restored = received, tuple(at for at in restored if at > received)
            before[course] = Decided(_NEVER)
        else:
            return Ruling([], before)
        timeline[course] = Decided(erased, restored)
        self._store(key_of(event), timeline[course])
        events = [event] if received > last else _out_of_order(event, timeline)
        sooner = [at for each in timeline if (at := _opens(timeline, each)) < _opens(before, each)]
        return Ruling(events, before, min(sooner) if sooner and forwarded else None)


def key_of(event: Decision) -> DecidedKey:
    """Return the key under which a decision is stored."""
    return DecidedKey(event.digest if isinstance(event, Erasure) else None, event.course)


def subject_of(event: Decision) -> DecidedKey:
    """Return the student or the course on whose timeline a decision lies."""
    return _place(key_of(event))[0]


def subjects_of(student: str, course: str) -> tuple[DecidedKey, DecidedKey]:
    """Return the keys of the two timelines that judge a submission."""
    return DecidedKey(student_hash(student), None), DecidedKey(None, course)


def kept_by(timeline: Timeline, course: str, received: Moment) -> bool:
    """Whether one timeline lets a submission to this course count."""
    return received > _opens(timeline, course)


def _place(key: DecidedKey) -> tuple[DecidedKey, str | None]:
    return (DecidedKey(key.digest, None), key.course) if key.digest else (key, None)


def _opens(timeline: Timeline, course: str | None) -> Moment:
    return max(_lifted(timeline, None), _lifted(timeline, course))


def _lifted(timeline: Timeline, course: str | None) -> Moment:
    erased = timeline.get(course, _UNDECIDED).erased
    if erased is None:
        return _ALWAYS
    return min((at for at in _restorations(timeline, course) if at > erased), default=_NEVER)


def _restorations(timeline: Timeline, course: str | None) -> list[Moment]:
    return [at for each in {course, None} for at in timeline.get(each, _UNDECIDED).restored]


def _last(decided: Iterable[Decided]) -> Moment:
    moments = (at for times in decided for at in (times.erased, *times.restored) if at)
    return max(moments, default=_ALWAYS)


def _thinned(moments: list[Moment]) -> tuple[Moment, ...]:
    """Bound a record that repeated restorations would grow for ever. Both of its ends stay."""
    if len(moments) > _RESTORATIONS_KEPT:
        del moments[_RESTORATIONS_KEPT // 2]
    return tuple(moments)


def _out_of_order(event: Decision, timeline: Timeline) -> list[Decision]:
    """Erase what the event erases, lift everything, and then close what the timeline has closed."""
    events = [] if is_restoration(event) else [event]
    closed = [course for course in timeline if _lifted(timeline, course) == _NEVER]
    if isinstance(event, CourseErasure):
        return events + [CourseErasure(type="restore_course", course=event.course)] * (not closed)
    events.append(Erasure(type="restore", student_hash=event.digest))
    return events + [Erasure(type="erase", student_hash=event.digest, course=c) for c in closed]
