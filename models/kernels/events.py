"""Writes mastery events from cells."""

import math

import numpy as np

from mastery.models.compiled import inner
from mastery.models.kernels.layout import GAINED, LOST, NONE, UNCHANGED, Record, State
from mastery.models.kernels.student_models import probability

# Twelve decimals: 0.21 reads as 0.21, and nothing that a user could measure is lost.
_SCALE = 1e12


@inner
def emit(
    state: State, cell: Record, source: int, cause: int, correct: int, expected: float
) -> None:
    """Add an event for a cell, whose earlier state is in `before`."""
    student, before = state.students[cell.student], state.before[cell.key]
    event = state.events[state.used[0].events]
    state.used[0].events += 1
    state.used[0].emitted += 1
    event.input, event.cause, event.sequence = source, cause, student.sequence
    event.student, event.skill, event.group = cell.student, cell.key, student.group
    event.responses, event.streak, event.ema = cell.responses, cell.streak, _rounded(cell.ema)
    event.nccr = cell.streak >= state.policy[0].nccr_streak
    event.bkt = _rounded(probability(cell.odds))
    event.mastered, event.first_mastered = cell.mastered, cell.first_mastered
    event.correct, event.expected = correct, _rounded(expected)
    if cell.mastered == (before.responses > 0 and before.mastered):
        event.change = UNCHANGED
    else:
        event.change = GAINED if cell.mastered else LOST


@inner
def emit_changes(
    state: State, student: Record, source: int, cause: int, correct: int, everything: bool
) -> None:
    """Add an event for each of a student's cells that differs from `before`, or for all."""
    position = student.first_cell
    while position != NONE:
        cell = state.cells[position]
        before = state.before[cell.key]
        if (cell.responses or before.responses) and (everything or _differs(cell, before)):
            emit(state, cell, source, cause, correct, math.nan)
        position = cell.next


@inner
def emit_unchanged(
    state: State, student: Record, source: int, cause: int, except_item: int
) -> None:
    """Add an event for each of a student's cells as it stands, but for one item's skills."""
    position = student.first_cell
    while position != NONE:
        cell = state.cells[position]
        if cell.responses and not _assesses(state, except_item, cell.key):
            state.before[cell.key] = cell
            emit(state, cell, source, cause, NONE, math.nan)
        position = cell.next


@inner
def _assesses(state: State, item: int, skill: int) -> bool:
    found = False
    if item != NONE:
        for position in range(state.items[item].first_link, state.items[item].end_link):
            found |= state.links[position].skill == skill
    return found


@inner
def _differs(cell: Record, before: Record) -> bool:
    never_mastered = math.isnan(cell.first_mastered) and math.isnan(before.first_mastered)
    return bool(
        cell.responses != before.responses
        or cell.streak != before.streak
        or cell.ema != before.ema
        or cell.odds != before.odds
        or (cell.first_mastered != before.first_mastered and not never_mastered)
    )


@inner
def _rounded(value: float) -> float:
    return float(np.rint(value * _SCALE) / _SCALE)
