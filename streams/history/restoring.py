"""Builds a tracker again from stored histories."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, repeat

import numpy as np

from mastery.models.model import Model
from mastery.models.tracker import Tracker
from mastery.streams.history.format import Entry
from mastery.streams.history.snapshot import History

_ENTRIES_IN_A_STEP = 10_000
_STUDENTS_IN_A_STEP = 1000

# A course and a version of its model.
Version = tuple[str, int]


def file_histories(
    tracker: Tracker, histories: Iterable[History], published_under: defaultdict[Version, list[int]]
) -> Iterator[None]:
    """Put histories into a tracker, in steps short enough to serve other partitions between."""
    for name, of_course in groupby(histories, key=lambda history: history.key.course):
        course = tracker.course(name)
        students: list[int] = []
        entries: list[Entry] = []
        for history in of_course:
            student = course.students[history.key.student]
            published_under[name, history.last.model].append(student)
            students += repeat(student, len(history.entries))
            entries += history.entries
            if len(entries) >= _ENTRIES_IN_A_STEP:
                course.file(course.encode(students, entries), checked=True)
                students, entries = [], []
                yield
        course.file(course.encode(students, entries), checked=True)


def recompute_as_published(
    tracker: Tracker, published_under: Mapping[Version, list[int]], models: Mapping[Version, Model]
) -> Iterator[None]:
    """Give each student the state that the mastery topic has for them, and publish nothing.

    A model change that was cut short then resumes, with the right tombstones and changes.
    """
    for (name, version), students in published_under.items():
        tracker.adopt(models[name, version], version)
        for start in range(0, len(students), _STUDENTS_IN_A_STEP):
            some = np.array(students[start : start + _STUDENTS_IN_A_STEP], np.int64)
            tracker.course(name).recompute(some, lambda _: None)
            yield


def restore(tracker: Tracker, histories: Iterable[History]) -> None:
    """Put histories into a tracker, and compute their students under its present models."""
    students: defaultdict[Version, list[int]] = defaultdict(list)
    for _ in file_histories(tracker, histories, students):
        pass
    for (name, _version), numbers in students.items():
        tracker.course(name).recompute(np.array(numbers, np.int64), lambda _: None)
