"""A student's state in each skill: advanced by one response, or rebuilt from the history."""

import math

from mastery.models.compiled import in_place
from mastery.models.kernels.attempts import count_attempt, forget_attempts
from mastery.models.kernels.history import put_in_order
from mastery.models.kernels.index import slot_of
from mastery.models.kernels.layout import BY_BKT, BY_EMA, NONE, Record, State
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


@in_place
def cell_of(state: State, student: int, link: Record) -> Record:
    """Return the student's cell for a skill, at its starting values if it has no responses."""
    slot = slot_of(state.cell_slots, state.cells, student, link.skill)
    if not state.cell_slots[slot]:
        used, owner = state.used[0], state.students[student]
        cell = state.cells[used.cells]
        cell.student, cell.key, cell.next = student, link.skill, owner.first_cell
        owner.first_cell = used.cells
        used.cells += 1
        state.cell_slots[slot] = used.cells
        state.before[link.skill] = cell
    cell = state.cells[state.cell_slots[slot] - 1]
    if cell.responses == 0:
        cell.ema, cell.streak, cell.odds = 0.0, 0, odds_of(link.prior, 1 - link.prior)
        cell.mastered, cell.first_mastered = False, math.nan
    return cell


@in_place
def forecasts(state: State, row: Record) -> tuple[float, float, float]:
    """Return EMA's, N-CCR's and BKT's chance of a right response, each a mean over the skills."""
    item = state.items[row.item]
    ema = nccr = bkt = 0.0
    for position in range(item.first_link, item.end_link):
        link = state.links[position]
        cell = cell_of(state, row.student, link)
        ema += cell.ema
        nccr += cell.streak >= state.policy[0].nccr_streak
        bkt += bkt_forecast(cell.odds, link.guess, link.slip)
    skills = item.end_link - item.first_link
    return ema / skills, nccr / skills, bkt / skills


@in_place
def advance(state: State, position: int) -> int:
    """Take a submission that follows all of its student's others.

    Return the row whose response it set or revised, or NONE. The cells of that row's skills are
    left in `before` as they were.
    """
    row = state.rows[position]
    student = state.students[row.student]
    if row.group != NONE and not row.void:
        student.group = row.group
    responding, changed = count_attempt(state, position)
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


@in_place
def clear(state: State, student: Record) -> None:
    """Sort a student's history and forget what came of it, keeping the cells in `before`."""
    put_in_order(state, student)
    student.group, student.model = NONE, state.policy[0].model
    position = student.first_cell
    while position != NONE:
        cell = state.cells[position]
        state.before[cell.key] = cell
        cell.responses, position = 0, cell.next
    position = student.first_row
    while position != NONE:
        row = state.rows[position]
        forget_attempts(state, row)
        row.response, position = NONE, row.next


@in_place
def rebuild(state: State, student: Record) -> None:
    """Compute a student's cells afresh from their history and the current model."""
    clear(state, student)
    position = student.first_row
    while position != NONE:
        row = state.rows[position]
        if row.group != NONE and not row.void:
            student.group = row.group
        count_attempt(state, position)
        position = row.next
    _replay(state, student, NONE)


@in_place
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


@in_place
def _learn(state: State, row: Record, link: Record) -> None:
    cell, policy, right = cell_of(state, row.student, link), state.policy[0], row.response == 1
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
        cell.first_mastered = row.time
