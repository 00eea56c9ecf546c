"""The sparse table of students by questions that every domain model learns from."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.batch.evaluation.folds import shuffled_students

# A Q-matrix with a row for each question of some `Answers`, and a column for each skill.
Cells = NDArray[np.bool_]

ANSWERS_TO_PLACE = 20


class Lines(NamedTuple):
    """Answers by student or by question: line i holds entries `starts[i]` to `starts[i + 1]`."""

    starts: NDArray[np.int64]
    others: NDArray[np.uint32]
    right: NDArray[np.uint8]


@dataclass(frozen=True)
class Answers:
    """Each student's first response to each question. Retries mostly show the feedback's effect.

    The entries are sorted by student and then question. Students are numbered in a seeded shuffle,
    so those up to any number are a random sample.
    """

    names: NDArray[np.object_]
    student: NDArray[np.uint32]
    question: NDArray[np.uint32]
    right: NDArray[np.uint8]

    @classmethod
    def of(cls, responses: pd.DataFrame, *, seed: int = 0) -> Self:
        """Tabulate responses, of which each student's must be in time order."""
        codes, places = shuffled_students(responses["student"], seed=seed)
        question, found = pd.factorize(responses["question"])
        names, ranks = np.unique(np.asarray(found, dtype=object), return_inverse=True)
        cells, first = np.unique(places[codes] * len(names) + ranks[question], return_index=True)
        student, question = np.divmod(cells, max(len(names), 1))
        right = responses["correct"].to_numpy(dtype=np.uint8)[first]
        return cls(names, student.astype(np.uint32), question.astype(np.uint32), right)

    @property
    def students(self) -> int:
        return int(self.student[-1]) + 1 if len(self.student) else 0

    @property
    def questions(self) -> int:
        return len(self.names)

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """How many students answered each question."""
        return np.bincount(self.question, minlength=self.questions)

    @cached_property
    def rights(self) -> NDArray[np.intp]:
        """How many students got each question right."""
        return np.bincount(self.question[self.right == 1], minlength=self.questions)

    @cached_property
    def by_student(self) -> Lines:
        return Lines(_starts(np.bincount(self.student)), self.question, self.right)

    @cached_property
    def by_question(self) -> Lines:
        order = np.argsort(self.question, kind="stable")
        return Lines(_starts(self.counts), self.student[order], self.right[order])

    def placeable(self) -> Self:
        """Keep the questions that have enough answers, both right and wrong, to be placed."""
        varied = (self.rights > 0) & (self.rights < self.counts)
        return self._only((varied & (self.counts >= ANSWERS_TO_PLACE))[self.question])

    def sample(self, answers: int) -> Self:
        """Keep whole students who gave about this many answers, and the questions they place."""
        if answers >= len(self.student):
            return self
        sample = self._only(self.student <= self.student[answers]).placeable()
        return sample if 2 * len(sample.student) >= answers else self.sample(2 * answers)

    def covering(self, answers: int) -> Self:
        """Keep whole students, enough to give each question this many answers if it has them."""
        lines = self.by_question
        place = np.arange(len(lines.others)) - np.repeat(lines.starts[:-1], self.counts)
        needed = np.bincount(lines.others[place < answers], minlength=self.students) > 0
        return self._only(needed[self.student])

    def rows_from(self, other: Self, cells: Cells) -> Cells:
        """Lay out another table's Q-matrix for this one. A question that it lacks has no skill."""
        rows = pd.Index(other.names).get_indexer(pd.Index(self.names))
        return np.asarray(cells[rows] & (rows >= 0)[:, None])

    def _only(self, kept: NDArray[np.bool_]) -> Self:
        if kept.all():
            return self
        student, _ = _renumbered(self.student[kept], self.students)
        question, present = _renumbered(self.question[kept], self.questions)
        return type(self)(self.names[present], student, question, self.right[kept])


def _starts(lengths: NDArray[np.intp]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def _renumbered(
    numbers: NDArray[np.uint32], size: int
) -> tuple[NDArray[np.uint32], NDArray[np.bool_]]:
    present = np.bincount(numbers, minlength=size) > 0
    return (np.cumsum(present) - 1).astype(np.uint32)[numbers], present
