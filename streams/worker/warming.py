"""Compiles or loads every kernel before the worker joins its group, which would wait on them."""

from mastery.models import Model, Policy
from mastery.models.tracker import Tracker
from mastery.streams.history.format import Entry, Segment, SegmentKey
from mastery.streams.history.restoring import restore
from mastery.streams.history.snapshot import History

# Enough for each of the arrays to outgrow its first size.
_STUDENTS = 50


def warm_up() -> None:
    """Do a little of all that a worker does."""
    model = Model(policy=Policy(rule="first"))
    tracker = Tracker(model)
    restore(tracker, [History([Entry("e", "q")], SegmentKey(model.course, "s", 0), Segment(0, []))])
    answer = {"event_id": "e", "revision": 1, "question": "q", "correct": True}
    tracker.apply(answer | {"student": student} for student in range(_STUDENTS))
    tracker.explain("0")
    tracker.recommend("0")
    tracker.set_model(model)
    tracker.update({"type": "erase", "student": "0"})
