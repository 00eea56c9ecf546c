"""A student's state in each skill: advanced by one response, or rebuilt from the history."""

import math

import numpy as np

from mastery.models.compiled import inner
from mastery.models.kernels.attempts import count_attempt, forget_attempts, is_graded
from mastery.models.kernels.features import describe
from mastery.models.kernels.habits import note_attempt
from mastery.models.kernels.history import put_in_order
from mastery.models.kernels.index import cell_number
from mastery.models.kernels.layout import BY_BKT, BY_EMA, HABIT, LEARNER, NONE, Record, State
from mastery.models.kernels.network import chance
from mastery.models.kernels.student_models import (
    bkt_forecast,
    bkt_step,
    ema_step,
    odds_of,
    probability,
    streak_step,
)

# An EMA of 0.5 + 0.25 reaches a threshold of 0.75, however the sum was rounded.
_TOLERANCE = 1e-12
_NEW_LEARNER = np.zeros(1, LEARNER)
_NEW_HABIT = np.zeros(1, HABIT)


@inner
def cell_of(state: State, student: int, link: Record) -> Record:
    """Return the student's cell for a skill, at its starting values if it has no responses."""
    cell = state.cells[cell_number(state, student, link.skill)]
    if cell.responses == 0:
        start_cell(cell, link)
    return cell


@inner
def start_cell(cell: Record, link: Record) -> None:
    """Give a cell the values that it has before any response."""
    cell.ema, cell.streak, cell.odds = 0.0, 0, odds_of(link.prior, 1 - link.prior)
    cell.mastered, cell.first_mastered = False, math.nan


@inner
def forecasts(state: State, student: int, item: Record) -> tuple[float, float, float]:
    """Return EMA's, N-CCR's and BKT's chance of a right response, each a mean over the skills."""
    ema = nccr = bkt = 0.0
    for position in range(item.first_link, item.end_link):
        link = state.links[position]
        cell = cell_of(state, student, link)
        ema += cell.ema
        nccr += cell.streak >= state.policy[0].nccr_streak
        bkt += bkt_forecast(cell.odds, link.guess, link.slip)
    skills = item.end_link - item.first_link
    return ema / skills, nccr / skills, bkt / skills


@inner
def expectation(state: State, student: int, item: Record, time: float) -> float:
    """Return the chance that a student's next response, to this item at this time, is right."""
    if not state.policy[0].forecast:
        return forecasts(state, student, item)[2]
    describe(state, student, item, time)
    return chance(state, item)


@inner
def advance(state: State, position: int) -> int:
    """Take a submission that follows all of its student's others.

    Return the row whose response it set or revised, or NONE. The cells of that row's skills are
    left in `before` as they were.
    """
    row = state.rows[position]
    student = state.students[row.student]
    responding, changed = _count(state, student, position)
    if responding == NONE:
        return NONE
    item = state.items[state.rows[responding].item]
    for link in state.links[item.first_link : item.end_link]:
        cell = cell_of(state, row.student, link)
        state.before[link.skill] = cell
        if responding == position:
            _learn(state, row, link)
        elif changed:
            cell.responses = 0
            _replay(state, student, link.skill)
    return responding


@inner
def clear(state: State, student: Record) -> None:
    """Sort a student's history and forget what came of it, keeping the cells in `before`."""
    put_in_order(state, student)
    student.group, student.model = NONE, state.policy[0].model
    position = student.first_cell
    while position != NONE:
        cell = state.cells[position]
        state.before[cell.key] = cell
        if state.policy[0].forecast:
            state.habits[position] = _NEW_HABIT[0]
        cell.responses, position = 0, cell.next
    position = student.first_row
    if state.policy[0].forecast and position != NONE:
        state.learners[state.rows[position].student] = _NEW_LEARNER[0]
    while position != NONE:
        row = state.rows[position]
        forget_attempts(state, row)
        row.response, position = NONE, row.next


@inner
def rebuild(state: State, student: Record) -> None:
    """Compute a student's cells afresh from their history and the current model."""
    clear(state, student)
    position = student.first_row
    while position != NONE:
        _count(state, student, position)
        position = state.rows[position].next
    _replay(state, student, int(NONE))


@inner
def _count(state: State, student: Record, position: int) -> tuple[int, bool]:
    """Take a submission into all that no later one can revise. See `count_attempt`."""
    row = state.rows[position]
    if row.group != NONE and not row.void:
        student.group = row.group
    responding, changed = count_attempt(state, position)
    if state.policy[0].forecast and is_graded(row):
        note_attempt(state, position, responding, changed)
    return responding, changed


@inner
def _replay(state: State, student: Record, only_skill: int) -> None:
    position = student.first_row
    while position != NONE:
        row = state.rows[position]
        if row.response != NONE:
            item = state.items[row.item]
            for link in state.links[item.first_link : item.end_link]:
                if only_skill == NONE or only_skill == link.skill:
                    _learn(state, row, link)
        position = row.next


@inner
def _learn(state: State, row: Record, link: Record) -> None:
    learn(cell_of(state, row.student, link), state.policy[0], link, row.response == 1, row.time)


@inner
def learn(cell: Record, policy: Record, link: Record, right: bool, time: float) -> None:
    """Move a cell's three scores and its verdict by one response."""
    cell.responses += 1
    cell.ema = ema_step(cell.ema, right, policy.ema_weight)
    cell.streak = streak_step(cell.streak, right)
    cell.odds = bkt_step(cell.odds, right, link.learn, link.guess, link.slip, link.forget)
    if policy.verdict == BY_BKT:
        cell.mastered = probability(cell.odds) >= policy.threshold - _TOLERANCE
    elif policy.verdict == BY_EMA:
        cell.mastered = cell.ema >= policy.threshold - _TOLERANCE
    else:
        cell.mastered = cell.streak >= policy.nccr_streak
    if cell.mastered and math.isnan(cell.first_mastered):
        cell.first_mastered = time
