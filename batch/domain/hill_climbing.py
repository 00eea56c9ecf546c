"""Barnes's Q-matrix method, with each step solved exactly.

Barnes, "Novel derivation and application of skill matrices: the Q-matrix method", 2010.

A state's ideal answer to a question is right if it has all the question's skills. The error is the
number of answers that differ from the ideal ones of the student's nearest state. A climb
alternates between the nearest state for each student and the best row for each question.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from mastery.batch.domain.answers import Answers, Cells, Lines
from mastery.batch.domain.states import EXACT_SKILLS, to_bits, to_cells
from mastery.models.compiled import in_place

STEPS = 30
_WORD = 32
_STATE_BITS = (1 << EXACT_SKILLS) - 1


class Climb(NamedTuple):
    cells: Cells
    error: float


class Words(NamedTuple):
    """Each student's answers as bits, in those blocks of 32 questions where they have any."""

    starts: NDArray[np.int64]
    block: NDArray[np.uint32]
    answered: NDArray[np.uint32]
    right: NDArray[np.uint32]


def pack(answers: Answers) -> Words:
    """Pack the answers, so that one instruction compares 32 of them with a state's ideal ones."""
    block, place = np.divmod(answers.question, np.uint32(_WORD))
    opens = np.ones(len(block), dtype=np.bool_)
    opens[1:] = (block[1:] != block[:-1]) | (answers.student[1:] != answers.student[:-1])
    firsts = np.flatnonzero(opens)
    bits = np.uint32(1) << place
    return Words(
        np.searchsorted(firsts, answers.by_student.starts).astype(np.int64),
        block[firsts],
        np.bitwise_or.reduceat(bits, firsts),
        np.bitwise_or.reduceat(bits * answers.right, firsts),
    )


def climb(answers: Answers, words: Words, start: Cells, steps: int = STEPS) -> Climb:
    """Improve a Q-matrix until no step lowers its error."""
    questions, skills = start.shape
    rows, states = to_bits(start), 1 << skills
    ideal = np.empty((-(-questions // _WORD), states), dtype=np.uint32)
    distance = np.empty(states, dtype=np.uint32)
    gains = np.empty((states, questions), dtype=np.int32)
    best = np.empty(questions, dtype=np.int32)
    simplest_first = np.argsort(np.bitwise_count(np.arange(states)), kind="stable")[1:]
    error = np.inf
    for _ in range(steps):
        _ideal_answers(rows, ideal)
        _tally_nearest(words, answers.by_student, ideal, distance, gains)
        _choose_rows(gains, simplest_first, rows, best)
        before, error = error, float(answers.rights.sum() - best.sum())
        if error >= before:
            break
    return Climb(to_cells(rows, skills), error)


@intrinsic  # type: ignore[untyped-decorator]
def _count_bits(context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, values: builder.ctpop(values[0])


@in_place
def _ideal_answers(rows: NDArray[np.uint32], ideal: NDArray[np.uint32]) -> None:
    """Set a question's bit in ideal[block, state] if the state has every skill of its row."""
    for question in range(len(rows)):
        row, block, place = rows[question], ideal[question // _WORD], question % _WORD
        for state in range(len(block)):
            so_far = block[state] if place else np.uint32(0)
            block[state] = so_far | np.uint32(state & row == row) << place


@in_place
def _tally_nearest(
    words: Words,
    lines: Lines,
    ideal: NDArray[np.uint32],
    distance: NDArray[np.uint32],
    gains: NDArray[np.int32],
) -> None:
    """Set gains[state, question] to rights minus wrongs, among students nearest to that state."""
    for state in range(len(gains)):
        for question in range(gains.shape[1]):
            gains[state, question] = 0
    for student in range(len(words.starts) - 1):
        # The state sits in the low bits of its distance, so a minimum finds both at once.
        for state in range(len(distance)):
            distance[state] = state
        for word in range(words.starts[student], words.starts[student + 1]):
            block = ideal[words.block[word]]
            answered, right = words.answered[word], words.right[word]
            for state in range(len(distance)):
                misses = _count_bits(np.uint32((block[state] ^ right) & answered))
                distance[state] += misses << EXACT_SKILLS
        nearest = distance[0]
        for state in range(len(distance)):
            nearest = min(nearest, distance[state])
        tally = gains[nearest & _STATE_BITS]
        first, last = lines.starts[student], lines.starts[student + 1]
        questions, rights = lines.others[first:last], lines.right[first:last]
        for entry in range(len(questions)):
            tally[questions[entry]] += 2 * np.int32(rights[entry]) - 1


@in_place
def _choose_rows(
    gains: NDArray[np.int32],
    candidates: NDArray[np.intp],
    rows: NDArray[np.uint32],
    best: NDArray[np.int32],
) -> None:
    """Give each question the row whose supersets hold the most rights minus wrongs."""
    bit = 1
    while bit < len(gains):
        for state in range(len(gains)):
            if not state & bit:
                without, having = gains[state], gains[state | bit]
                for question in range(len(rows)):
                    without[question] += having[question]
        bit *= 2
    for place in range(len(candidates)):
        row = candidates[place]
        for question in range(len(rows)):
            if place == 0 or gains[row, question] > best[question]:
                best[question], rows[question] = gains[row, question], row
