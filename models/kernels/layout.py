"""The arrays that hold one course. Students, questions, skills and groups are numbers here."""

from typing import Any, NamedTuple, get_args

import numpy as np

from mastery.models.forecast import FEATURES, SECOND_WIDTH, WIDTH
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
    item="i4",
    group="i4",
    score="f8",
    correct="i1",
    assisted="?",
    void="?",
    response="i1",  # what the attempt rule made of it: 1, 0 or NONE
)

# Beside a row that has been revised or voided. The original is the lowest revision but for voids.
REVISIONS = _record(
    key="i8",
    student="i4",
    highest="i4",
    item="i4",  # as the highest revision gave it
    group="i4",
    lowest="i4",  # the original's revision, which sets the row's time and arrival
    original_item="i4",
    original_group="i4",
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
    row="i4",  # of the response: the first attempt, or the latest if each is a response
    attempts="i4",
    total="f8",
)

# What the forecast keeps both of a student and of each of their skills: see habits.py.
_RECENT = {
    "ability": "f4",
    "evidence": "f4",
    "last_surprise": "f4",
    "fast_surprise": "f4",
    "slow_surprise": "f4",
    "fast_outcome": "f4",
    "slow_score": "f4",
    "step": "i4",  # how many responses the student had made after the latest one here
    "rights": "u2",
    "wrongs": "u2",
    "streak": "i1",  # below 0 for wrong responses
    "run": "i1",  # responses in a row to this skill, or for a student, to one question
}

# The forecast's state beside each cell.
HABIT = _record(**_RECENT, retries="u2", time="f4")

# The forecast's state beside each student.
LEARNER = _record(
    **_RECENT,
    timed="?",
    last_assisted="?",
    time="f8",
    question="i4",
    retries="i4",  # since the last response
    sitting="i4",  # attempts since the last break
    last_pace="f4",
    pace="f4",
    last_score="f4",
    surprise_before_last="f4",
    middle_surprise="f4",
    last_ease="f4",
    recent_ease="f4",
    on_new_skills="f4",
    on_repeats="f4",
    after_wrong="f4",
    after_right="f4",
    recent_retries="f4",
    recent_assisted="f4",
)

FEATURE = _record(**dict.fromkeys(FEATURES, "f4"))

# The rows of `weights`. The vectors of skills and questions follow NO_VECTOR, which is all zeros.
LOWEST, HIGHEST, REGRESSION, FIRST_LAYER = range(4)
SECOND_LAYER = FIRST_LAYER + WIDTH
SECOND_BIASES = SECOND_LAYER + SECOND_WIDTH
OUTPUT, NO_VECTOR = SECOND_BIASES + 1, SECOND_BIASES + 2

# The rows of `signals`.
INPUTS, UNITS = range(2)

# A question with the tags that it came with, and what the current model makes of the two.
ITEM = _record(
    question="i4",
    first_link="i4",
    end_link="i4",
    median="f8",
    tagged="?",
    skill_ease="f4",
    ease="f4",
    first_ease="f4",
    evidence="f4",
    vector="i4",
)

# One skill of an item.
LINK = _record(skill="i4", prior="f8", learn="f8", guess="f8", slip="f8", forget="f8")

# The same as `links` holds it, with the row of the skill's vector in `weights`.
BOUND_LINK = np.dtype([*LINK.descr, ("vector", "i4")])

POLICY = _record(
    rule="i1",
    pass_mark="f8",
    verdict="i1",
    threshold="f8",
    ema_weight="f8",
    nccr_streak="i4",
    model="i4",
    forecast="?",
    network="?",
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

USED = _record(
    rows="i8", revisions="i8", cells="i8", tallies="i8", events="i8", emitted="i8", pending="i8"
)


class State(NamedTuple):
    """Everything that the kernels read and write. They never allocate: see `has_room`."""

    policy: Array  # one record
    used: Array  # one record
    items: Array
    links: Array
    students: Array
    rows: Array
    row_slots: Array
    revisions: Array
    revision_slots: Array
    cells: Array
    cell_slots: Array
    tallies: Array
    tally_slots: Array
    events: Array
    before: Array  # scratch: for each skill, one student's cell before a change
    runs: Array  # scratch for sorting
    learners: Array  # as long as `students`, or empty if the model has no forecast
    habits: Array  # as long as `cells`, likewise
    weights: Array
    signals: Array  # scratch: the network's inputs and units
    features: Array  # one record, which is those inputs by name
