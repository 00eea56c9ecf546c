"""Walks through histories step by step, noting each forecast before its response is seen."""

import numpy as np

from mastery.models.compiled import in_place
from mastery.models.kernels.attempts import is_response, share, tally_of
from mastery.models.kernels.cells import advance, clear, expectation, forecasts
from mastery.models.kernels.features import describe
from mastery.models.kernels.layout import NONE, Array, State
from mastery.models.kernels.tracking import has_room

# One for each row. Only those of responses are filled in.
STEP = np.dtype(
    [
        ("order", "i4"),  # among the student's responses
        ("attempts", "i4"),
        ("mean_score", "f8"),
        ("ema", "f8"),
        ("nccr", "f8"),
        ("bkt", "f8"),
        ("expected", "f8"),
    ]
)


@in_place
def trace(state: State, students: Array, start: int, steps: Array, features: Array) -> int:
    """Rebuild students as if their submissions had come in order, and fill in `steps`.

    If there are `features`, one for each row, they are filled in instead of `expected`.
    """
    for number in range(start, len(students)):
        student = state.students[students[number]]
        if not has_room(state, student):
            return number
        clear(state, student)
        position, responses = student.first_row, 0
        while position != NONE:
            row, step = state.rows[position], steps[position]
            if is_response(state, row):
                item = state.items[row.item]
                step.ema, step.nccr, step.bkt = forecasts(state, row.student, item)
                if len(features):
                    describe(state, row.student, item, row.time)
                    features[position] = state.features[0]
                else:
                    step.expected = expectation(state, row.student, item, row.time)
            responding = advance(state, position)
            if responding == position:
                step.order, step.attempts, step.mean_score = responses, 1, share(row)
                responses += 1
            elif responding != NONE:
                tally = tally_of(state, row)
                steps[responding].attempts = tally.attempts
                steps[responding].mean_score = tally.total / tally.attempts
            position = row.next
    return len(students)
