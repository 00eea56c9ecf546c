"""The arrays that hold one course. Students, questions, skills and groups are numbers here."""

from typing import Any, NamedTuple, get_args

import numpy as np

from mastery.models.model import Rule, Verdict
from mastery.schemas.mastery_event import Cause

Array = np.ndarray[Any, Any]
Record = Any

NONE = -1
EVERY, FIRST, AVERAGE = map(get_args(Rule).index, ("every", "first", "average"))
BY_BKT, BY_EMA, BY_NCCR = map(get_args(Verdict).index, ("bkt", "ema", "nccr"))
SUBMISSION, CORRECTION, MODEL = map(get_args(Cause).index, ("submission", "correction", "model"))
UNCHANGED, GAINED, LOST = range(3)

# What became of an input. The first two are kept in the history, and the last four are refused.
APPLIED, UNGRADED, DUPLICATE, ERASED, CONFLICT, HISTORY_FULL, TOO_EARLY, TOO_FAR_AHEAD = range(8)

# Times are seconds since 1970. This one comes before all others, for logs that have none.
UNTIMED = -np.inf


def _record(**fields: str) -> np.dtype[Any]:
    return np.dtype(list(fields.items()))


# A submission on its way in. Numbers that were not given are NaN, and `correct` is NONE.
INPUT = _record(
    key="i8",  # the hash of the event id
    time="f8",
    score="f8",
    tests_passed="f8",
    tests_total="f8",
    student="i4",  # NONE for one who was erased
    item="i4",
    group="i4",
    revision="i4",
    correct="i1",
    assisted="?",
    void="?",
    result="i1",  # filled in by the kernel
    row="i4",  # filled in by the kernel
)

# One event id in a student's history, as its highest revision has it.
ROW = _record(
    key="i8",
    student="i4",
    next="i4",
    time="f8",
    arrival="i4",  # breaks ties in time
    placed_by="i4",  # the lowest revision seen, which sets the time and the arrival
    revision="i4",
    item="i4",
    group="i4",
    score="f8",
    correct="i1",
    assisted="?",
    void="?",
    response="i1",  # what the attempt rule made of it: 1, 0 or NONE
)

STUDENT = _record(
    first_row="i4",
    last_row="i4",
    rows="i4",
    sequence="i4",
    latest="f8",
    first_cell="i4",
    group="i4",
    model="i4",  # the version that the cells were computed under
    pending="i4",  # the last input that waits for a rebuild, or NONE
    cause="i1",  # of that rebuild
)

# A student's state in one skill. With no responses, it is as if the cell were not there.
CELL = _record(
    key="i4",  # the skill
    student="i4",
    next="i4",
    responses="i4",
    streak="i4",
    ema="f8",
    odds="f8",  # P(known) / P(unknown)
    mastered="?",
    first_mastered="f8",  # NaN until then
)

# A student's attempts at one question.
TALLY = _record(
    key="i4",  # the question
    student="i4",
    first_row="i4",
    attempts="i4",
    total="f8",
)

# A question with the tags that it came with, and what the current model makes of the two.
ITEM = _record(question="i4", first_link="i4", end_link="i4", median="f8", known="?")

# One skill of an item.
LINK = _record(skill="i4", prior="f8", learn="f8", guess="f8", slip="f8", forget="f8")

POLICY = _record(
    rule="i1",
    pass_mark="f8",
    verdict="i1",
    threshold="f8",
    ema_weight="f8",
    nccr_streak="i4",
    model="i4",
)

# A mastery event on its way out. With no responses, it is a tombstone.
EVENT = _record(
    input="i4",
    student="i4",
    skill="i4",
    group="i4",
    responses="i4",
    ema="f8",
    streak="i4",
    nccr="?",
    bkt="f8",
    mastered="?",
    first_mastered="f8",
    change="i1",
    sequence="i4",
    cause="i1",
    correct="i1",
    expected="f8",
)

USED = _record(rows="i8", cells="i8", tallies="i8", events="i8", pending="i8")


class State(NamedTuple):
    """Everything that the kernels read and write. They never allocate: see `has_room`."""

    policy: Array  # one record
    used: Array  # one record
    items: Array
    links: Array
    students: Array
    rows: Array
    row_slots: Array
    cells: Array
    cell_slots: Array
    tallies: Array
    tally_slots: Array
    events: Array
    before: Array  # scratch: for each skill, one student's cell before a change
    runs: Array  # scratch for sorting
