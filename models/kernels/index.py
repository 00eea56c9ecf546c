"""Finds a record by its `student` and `key`. A slot holds the record's position plus one."""

import numpy as np

from mastery.models.compiled import in_place, inner
from mastery.models.kernels.layout import Array, State

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_STRIDE = np.uint64(0xD1B54A32D192ED03)
_HALF = np.uint64(32)


@inner
def slot_of(slots: Array, records: Array, student: int, key: int) -> int:
    """Return the record's slot or, if there is none, the empty slot that it would take."""
    mixed = np.uint64(key) + np.uint64(student) * _STRIDE
    mixed = (mixed ^ (mixed >> _HALF)) * _GOLDEN
    slot = int(np.int64((mixed >> _HALF) * np.uint64(len(slots)) >> _HALF))
    while slots[slot]:
        record = records[slots[slot] - 1]
        if record.key == key and record.student == student:
            break
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@inner
def cell_number(state: State, student: int, skill: int) -> int:
    """Return the position of the student's cell for a skill, which is added if there is none."""
    slot = slot_of(state.cell_slots, state.cells, student, skill)
    if not state.cell_slots[slot]:
        used, owner = state.used[0], state.students[student]
        cell = state.cells[used.cells]
        cell.student, cell.key, cell.next = student, skill, owner.first_cell
        owner.first_cell = used.cells
        used.cells += 1
        state.cell_slots[slot] = used.cells
        state.before[skill] = cell
    return int(state.cell_slots[slot] - 1)


@in_place
def fill(slots: Array, records: Array, used: int) -> None:
    """Index the records in use, leaving out those of erased students."""
    for position in range(used):
        record = records[position]
        if record.student >= 0:
            slots[slot_of(slots, records, record.student, record.key)] = position + 1
