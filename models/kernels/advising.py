"""Kernels for advice. They change cells, so they run on a copy of one student, who is number 0."""

import math

import numpy as np

from mastery.models.compiled import in_place, inner
from mastery.models.kernels.attempts import share, tally_of
from mastery.models.kernels.cells import cell_of, expectation, learn, start_cell
from mastery.models.kernels.layout import AVERAGE, BY_BKT, BY_EMA, EVERY, NONE, Array, Record, State
from mastery.models.kernels.student_models import probability

# One response's effect on one skill.
MOVE = np.dtype(
    [
        ("skill", "i4"),
        ("question", "i4"),
        ("order", "i4"),  # among the student's responses
        ("time", "f8"),
        ("correct", "?"),
        ("score", "f8"),
        ("attempts", "i4"),
        ("ema", "f8"),
        ("streak", "i4"),
        ("bkt", "f8"),
        ("mastered", "?"),
    ]
)

# What an item offers: its weakest unmastered skill, or NONE, and the chance of success.
PROSPECT = np.dtype([("skill", "i4"), ("expected", "f8")])

_MOST_RIGHTS = 100_000


@in_place
def copy_history(rows: Array, position: int, copies: Array) -> None:
    """Copy a student's rows, from their first on, as student 0's."""
    for number in range(len(copies)):
        copies[number] = rows[position]
        copies[number].student, position = 0, rows[position].next
        copies[number].next = NONE if position == NONE else number + 1


@in_place
def retrace(state: State, moves: Array) -> None:
    """Take a rebuilt student's responses again, noting each skill's scores after each."""
    for number in range(state.used[0].cells):
        state.cells[number].responses = 0
    position, policy, count, order = state.students[0].first_row, state.policy[0], 0, 0
    while position != NONE:
        row = state.rows[position]
        item, position = state.items[row.item], row.next
        if row.response == NONE:
            continue
        attempts, score = 1, share(row)
        if policy.rule != EVERY:
            tally = tally_of(state, row)
            attempts = tally.attempts
            score = tally.total / attempts if policy.rule == AVERAGE else score
        for number in range(item.first_link, item.end_link):
            link, move = state.links[number], moves[count]
            cell = cell_of(state, row.student, link)
            learn(cell, policy, link, row.response == 1, row.time)
            move.skill, move.question, move.order = link.skill, item.question, order
            move.time, move.correct = row.time, row.response == 1
            move.score, move.attempts, move.mastered = score, attempts, cell.mastered
            move.ema, move.streak, move.bkt = cell.ema, cell.streak, probability(cell.odds)
            count += 1
        order += 1


@in_place
def rights_to_mastery(policies: Array, cells: Array, links: Array) -> int:
    """Give one cell right responses until it is mastered, and return how many, or NONE."""
    cell, link = cells[0], links[0]
    if cell.responses == 0:
        start_cell(cell, link)
    for rights in range(_MOST_RIGHTS):
        if cell.mastered:
            return rights
        learn(cell, policies[0], link, True, 0.0)
    return NONE


@in_place
def weigh(state: State, student: int, items: Array, time: float, prospects: Array) -> None:
    """Fill in each item's prospect. One whose skills are all mastered is not forecast."""
    verdict = state.policy[0].verdict
    for number in range(len(items)):
        item, prospect, least = state.items[items[number]], prospects[number], math.inf
        prospect.skill = NONE
        for position in range(item.first_link, item.end_link):
            cell = cell_of(state, student, state.links[position])
            if not cell.mastered and _standing(cell, verdict) < least:
                prospect.skill, least = cell.key, _standing(cell, verdict)
        if prospect.skill != NONE:
            prospect.expected = expectation(state, student, item, time)


@inner
def _standing(cell: Record, verdict: int) -> float:
    return float(cell.odds if verdict == BY_BKT else cell.ema if verdict == BY_EMA else cell.streak)
