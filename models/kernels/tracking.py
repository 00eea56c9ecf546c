"""The kernels that Python calls. Each works through a list from `start`, and returns how far it
got before the arrays needed to grow or the events needed to be taken out."""

import math
from typing import NamedTuple

from mastery.models.compiled import in_place, inner
from mastery.models.kernels.attempts import is_response
from mastery.models.kernels.cells import advance, cell_of, expectation, rebuild
from mastery.models.kernels.events import emit, emit_changes, emit_unchanged
from mastery.models.kernels.history import CORRECTED, EXTENDED, UNTOUCHED, file_input
from mastery.models.kernels.layout import (
    CORRECTION,
    ERASED,
    MODEL,
    NONE,
    SUBMISSION,
    TOO_EARLY,
    TOO_FAR_AHEAD,
    Array,
    Record,
    State,
)
from mastery.schemas import limits

# Past this many rows, a student's late events and corrections share one rebuild for each batch.
_REBUILD_AT_ONCE = 1024
# A change of group republishes every skill. Once a batch has given this many more events than its
# submissions alone could, the rest of it shares one rebuild for each student too.
_SPARE_EVENTS = 50_000
_MOST_SKILLS = limits.SKILLS_ON_A_QUESTION


class Bounds(NamedTuple):
    """The limits on a submission's time, and on the length of a history."""

    earliest: float
    latest: float
    most_rows: float


@inner
def has_room(state: State, student: Record) -> bool:
    """Whether the arrays can take the most that one student's next step could add."""
    used, skills = state.used[0], len(state.before)
    return bool(
        used.rows < len(state.rows)
        and used.revisions < len(state.revisions)
        and used.tallies + student.rows < len(state.tallies)
        and used.cells + skills <= len(state.cells)
        and used.events + skills <= len(state.events)
    )


@in_place
def take(state: State, inputs: Array, start: int, bounds: Bounds) -> int:
    """File inputs and bring their students' cells up to date, or leave the students pending."""
    if start == 0:
        state.used[0].emitted = 0
    for source in range(start, len(inputs)):
        new = inputs[source]
        if new.student != NONE and not has_room(state, state.students[new.student]):
            return source
        filed = _admit(state, new, bounds)
        if filed == UNTOUCHED:
            continue
        student = state.students[new.student]
        flooding = state.used[0].emitted > _SPARE_EVENTS + _MOST_SKILLS * source
        if filed == EXTENDED and student.pending == NONE and not flooding:
            _advance_and_emit(state, source, new.row)
            continue
        if student.pending == NONE or filed == CORRECTED:
            student.cause = CORRECTION if filed == CORRECTED else SUBMISSION
        student.pending = source
        if student.rows > _REBUILD_AT_ONCE or flooding:
            state.used[0].pending += 1
        else:
            _rebuild_and_emit(state, student, inputs)
    return len(inputs)


@in_place
def file(state: State, inputs: Array, start: int, bounds: Bounds) -> int:
    """Only file inputs. Apart from `take`, so that training compiles nothing that makes events."""
    for source in range(start, len(inputs)):
        new = inputs[source]
        if new.student != NONE and not has_room(state, state.students[new.student]):
            return source
        _admit(state, new, bounds)
    return len(inputs)


@in_place
def settle(state: State, students: Array, start: int, inputs: Array) -> int:
    """Rebuild students: for their pending input if `inputs` has it, else for a new model."""
    for position in range(start, len(students)):
        student = state.students[students[position]]
        if not has_room(state, student):
            return position
        _rebuild_and_emit(state, student, inputs)
    return len(students)


@in_place
def report(state: State, students: Array, start: int) -> int:
    """Emit the students' cells as they stand."""
    for position in range(start, len(students)):
        student = state.students[students[position]]
        if not has_room(state, student):
            return position
        emit_unchanged(state, student, int(NONE), int(MODEL), int(NONE))
    return len(students)


@inner
def _admit(state: State, new: Record, bounds: Bounds) -> int:
    """File an input unless it is refused, and say what became of its student's history."""
    if new.student == NONE:
        new.result = ERASED
        return UNTOUCHED
    if not new.void and (new.time < bounds.earliest or new.time > bounds.latest):
        new.result = TOO_EARLY if new.time < bounds.earliest else TOO_FAR_AHEAD
        return UNTOUCHED
    student = state.students[new.student]
    if student.sequence == 0:
        student.model = state.policy[0].model
    return file_input(state, new, bounds.most_rows)


@inner
def _advance_and_emit(state: State, source: int, position: int) -> None:
    row = state.rows[position]
    if row.void:
        return
    student = state.students[row.student]
    group, expected = student.group, math.nan
    if is_response(state, row):
        expected = expectation(state, row.student, state.items[row.item], row.time)
    responding, touched, cause = advance(state, position), int(NONE), int(SUBMISSION)
    if responding != NONE:
        response = state.rows[responding]
        touched, item = response.item, state.items[response.item]
        for link in state.links[item.first_link : item.end_link]:
            cell = cell_of(state, row.student, link)
            emit(state, cell, source, cause, int(response.response), expected)
    if student.group != group:
        # Or the student's other skills would stay in their old class.
        emit_unchanged(state, student, source, cause, touched)


@inner
def _rebuild_and_emit(state: State, student: Record, inputs: Array) -> None:
    group = student.group
    rebuild(state, student)
    source, cause, correct = int(NONE), int(MODEL), int(NONE)
    if len(inputs):
        source, cause = student.pending, student.cause
        correct = state.rows[inputs[source].row].response
    emit_changes(state, student, source, cause, correct, cause == MODEL or student.group != group)
    student.pending = NONE
