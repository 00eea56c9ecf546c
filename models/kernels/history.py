"""Each student's submissions: one row for each event id, linked in the order that they count."""

import math

from mastery.models.compiled import inner
from mastery.models.kernels.attempts import forget_attempts, is_graded
from mastery.models.kernels.index import slot_of
from mastery.models.kernels.layout import (
    APPLIED,
    CONFLICT,
    DUPLICATE,
    HISTORY_FULL,
    NONE,
    UNGRADED,
    UNTIMED,
    Array,
    Record,
    State,
)
from mastery.models.kernels.revisions import keep, revisions_of

# How filing an input left the history.
UNTOUCHED, EXTENDED, LATE, CORRECTED = range(4)


@inner
def file_input(state: State, new: Record, most_rows: float) -> int:
    """Put an input into its student's history, set its result, and say what that did."""
    student = state.students[new.student]
    if new.tests_total > 0 and not math.isnan(new.tests_passed):
        new.score = new.tests_passed / new.tests_total
    slot = slot_of(state.row_slots, state.rows, new.student, new.key)
    unseen = not state.row_slots[slot]
    if unseen:
        if student.rows >= most_rows and not new.void:
            new.result = HISTORY_FULL
            return UNTOUCHED
        state.row_slots[slot] = _append_row(state, new) + 1
    new.row = state.row_slots[slot] - 1
    row = state.rows[new.row]
    known = revisions_of(state, row, unseen)

    # Both tests give the same history in whatever order the revisions of an id arrive.
    replaces = 2 * new.revision + new.void > 2 * known.highest + row.void
    places = not new.void and new.revision < known.lowest
    if not replaces and not places:
        rival = not row.void and new.revision == known.highest and not _agrees(state, new, row)
        new.result = CONFLICT if rival else DUPLICATE
        return UNTOUCHED

    student.sequence += 1
    new.result = APPLIED if new.void or is_graded(new) else UNGRADED
    in_order = not new.time < student.latest
    if places:
        row.time = student.latest if math.isnan(new.time) else new.time
        row.arrival = student.sequence
        known.lowest, known.original_item, known.original_group = new.revision, new.item, new.group
        student.latest = max(student.latest, row.time)
    if replaces:
        forget_attempts(state, row)
        known.highest, known.item, known.group = new.revision, new.item, new.group
        row.void, row.assisted = new.void, new.assisted
        row.score, row.correct = new.score, new.correct
    keep(state, row, known)
    if not unseen:
        return CORRECTED
    return EXTENDED if in_order or new.void else LATE


@inner
def put_in_order(state: State, student: Record) -> None:
    """Relink a student's rows by time, and ties by arrival: a merge sort of the ordered runs."""
    rows, runs = state.rows, state.runs
    for level in range(len(runs)):
        runs[level] = NONE
    rest = student.first_row
    while rest != NONE:
        run = end = rest
        while rows[end].next != NONE and _precedes(rows[end], rows[rows[end].next]):
            end = rows[end].next
        rest, rows[end].next = rows[end].next, NONE
        if rest == NONE and run == student.first_row:
            return
        level = 0
        while runs[level] != NONE:
            run, runs[level] = _merge(rows, runs[level], run), NONE
            level += 1
        runs[level] = run
    student.first_row = NONE
    for level in range(len(runs)):
        student.first_row = _merge(rows, runs[level], student.first_row)
    while student.last_row != NONE and rows[student.last_row].next != NONE:
        student.last_row = rows[student.last_row].next


@inner
def _append_row(state: State, new: Record) -> int:
    student, position = state.students[new.student], int(state.used[0].rows)
    state.used[0].rows += 1
    row = state.rows[position]
    row.key, row.student, row.next, row.response = new.key, new.student, NONE, NONE
    row.void, row.time = True, UNTIMED
    if student.rows:
        state.rows[student.last_row].next = position
    else:
        student.first_row = position
    student.last_row = position
    student.rows += 1
    return position


@inner
def _agrees(state: State, new: Record, row: Record) -> bool:
    return bool(
        state.items[new.item].question == state.items[row.item].question
        and new.correct == row.correct
        and new.assisted == row.assisted
        and math.isnan(new.score) == math.isnan(row.score)
        and not abs(new.score - row.score) > 1e-9
    )


@inner
def _precedes(one: Record, other: Record) -> bool:
    return bool(one.time < other.time or (one.time == other.time and one.arrival <= other.arrival))


@inner
def _merge(rows: Array, left: int, right: int) -> int:
    head = tail = NONE
    while left != NONE or right != NONE:
        if right == NONE or (left != NONE and _precedes(rows[left], rows[right])):
            taken, left = left, rows[left].next
        else:
            taken, right = right, rows[right].next
        if tail == NONE:
            head = taken
        else:
            rows[tail].next = taken
        tail = taken
    return head
