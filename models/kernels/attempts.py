"""The attempt rules, which turn submissions into responses."""

import math

from mastery.models.compiled import inner
from mastery.models.kernels.index import slot_of
from mastery.models.kernels.layout import AVERAGE, EVERY, NONE, Record, State

# Scores of 1/3 and 2/3 have a mean of 0.5, however the sum was rounded.
_TOLERANCE = 1e-9


@inner
def is_graded(row: Record) -> bool:
    """Whether a submission counts. A grader's failure is no wrong answer."""
    return not row.void and (row.assisted or row.correct != NONE or not math.isnan(row.score))


@inner
def is_right(row: Record, pass_mark: float) -> bool:
    """Judge one attempt: `correct` decides when it is given."""
    if row.assisted:
        return False
    return bool(row.correct == 1 if row.correct != NONE else row.score >= pass_mark - _TOLERANCE)


@inner
def share(row: Record) -> float:
    """The part of the marks that one attempt earned: the score decides when it is given."""
    if row.assisted:
        return 0.0
    return float(row.correct if math.isnan(row.score) else row.score)


@inner
def tally_number(state: State, student: int, question: int) -> int:
    """Return the position of the student's tally for a question, or NONE."""
    return int(state.tally_slots[slot_of(state.tally_slots, state.tallies, student, question)] - 1)


@inner
def tally_of(state: State, row: Record) -> Record:
    """Return the student's attempts at the row's question."""
    question = state.items[row.item].question
    slot = slot_of(state.tally_slots, state.tallies, row.student, question)
    if not state.tally_slots[slot]:
        used = state.used[0]
        state.tallies[used.tallies].student = row.student
        state.tallies[used.tallies].key = question
        used.tallies += 1
        state.tally_slots[slot] = used.tallies
    return state.tallies[state.tally_slots[slot] - 1]


@inner
def forget_attempts(state: State, row: Record) -> None:
    """Empty the tally of the row's question, ahead of a recount."""
    # Whatever the rule: a tally from an earlier model must not outlive its attempts.
    if state.used[0].tallies and is_graded(row):
        tally = tally_number(state, row.student, state.items[row.item].question)
        if tally != NONE:
            state.tallies[tally].attempts = 0


@inner
def is_response(state: State, row: Record) -> bool:
    """Whether a student's next submission will be a response of its own."""
    return is_graded(row) and (state.policy[0].rule == EVERY or not tally_of(state, row).attempts)


@inner
def count_attempt(state: State, position: int) -> tuple[int, bool]:
    """Apply the attempt rule to a student's next submission.

    Return the row whose response it sets or revises, or NONE, and whether that response changed.
    Under `average`, a response is right if the mean share is above the question's median. Full
    marks are always right, or nobody could pass a question that most solve at once.
    """
    row, policy = state.rows[position], state.policy[0]
    row.response = NONE
    if not is_graded(row):
        return NONE, False
    if policy.rule != EVERY or policy.forecast:
        tally = tally_of(state, row)
        if tally.attempts == 0:
            tally.row, tally.total = position, 0.0
        tally.attempts += 1
        tally.total += share(row)
        if policy.rule == AVERAGE:
            first, mean = state.rows[tally.row], tally.total / tally.attempts
            right = mean > state.items[row.item].median + _TOLERANCE or mean >= 1 - _TOLERANCE
            changed = first.response != right
            first.response = right
            return tally.row, changed
        if policy.rule != EVERY and tally.attempts > 1:
            return NONE, False
        tally.row = position
    row.response = is_right(row, policy.pass_mark)
    return position, True
