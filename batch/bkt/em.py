"""Expectation-maximisation for one skill.

A table of parameters has the skill's own in row 0, and then a row for each question if they differ
by question.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mastery.batch.bkt.bounds import FORGET, GUESS, LEARN, PRIOR, SLIP, bound
from mastery.batch.bkt.sequences import Tree
from mastery.models.compiled import in_place, inner

Floats = NDArray[np.float64]

# Where a fit starts, and what it is shrunk toward. A question is shrunk toward its skill.
TYPICAL = (0.5, 0.1, 0.3, 0.15, 0.02)
PSEUDO_OBSERVATIONS = 5
TOLERANCE = 1e-4
MOST_ITERATIONS = 1000
_MARGIN = 1e-9


class Plan(NamedTuple):
    """Which parameters are fitted, which of those by question, and for what threshold."""

    free: NDArray[np.bool_]
    by_question: NDArray[np.bool_]
    threshold: float


class _Work(NamedTuple):
    # By node: P(known) given the responses so far; the same after the chance to learn;
    # and how many of the students who go on are expected to know it at their next response.
    seen: Floats
    ahead: Floats
    known_next: Floats
    # Shaped like the table: how often each event is expected to have happened, and could have.
    hits: Floats
    chances: Floats
    before: Floats


def run_em(tree: Tree, table: Floats, plan: Plan) -> bool:
    """Improve the table in place, and say whether it converged."""
    return _iterate(tree, table, plan, _workspace(tree, table))


def log_likelihood(tree: Tree, table: Floats) -> float:
    """Return the log of the chance of all the responses."""
    work = _workspace(tree, table)
    _forward(tree, table, work)
    known, rates = work.ahead[tree.parent], table[tree.rates]
    right = known * (1 - rates[:, SLIP]) + (1 - known) * rates[:, GUESS]
    given = np.where(tree.correct, right, 1 - right).clip(min=_MARGIN)
    return float((tree.passing * np.log(given)).sum())


def _workspace(tree: Tree, table: Floats) -> _Work:
    return _Work(*np.zeros((3, len(tree.parent))), *np.zeros((3, *table.shape)))


@in_place
def _iterate(tree: Tree, table: Floats, plan: Plan, work: _Work) -> bool:
    for _ in range(MOST_ITERATIONS):
        _forward(tree, table, work)
        _backward(tree, table, work)
        if _maximise(table, plan, work) < TOLERANCE:
            return True
    return False


@in_place
def _forward(tree: Tree, table: Floats, work: _Work) -> None:
    """From the root down: seen = P(known | response) by Bayes' rule, and then the chance to learn.

    ahead = seen * (1 - forget) + (1 - seen) * learn
    """
    work.ahead[0] = min(max(table[0, PRIOR], _MARGIN), 1 - _MARGIN)
    for node in range(1, len(tree.parent)):
        row, known = tree.rates[node], work.ahead[tree.parent[node]]
        # abs(0 - p) is p and abs(1 - p) its complement, with no branch to mispredict.
        wrong = 1.0 - tree.correct[node]
        if_known = known * abs(1 - wrong - table[row, SLIP])
        if_not = (1 - known) * abs(wrong - table[row, GUESS])
        seen = if_known / (if_known + if_not)
        ahead = seen * (1 - table[row, FORGET]) + (1 - seen) * table[row, LEARN]
        work.seen[node], work.ahead[node] = seen, min(max(ahead, _MARGIN), 1 - _MARGIN)


@inner
def _backward(tree: Tree, table: Floats, work: _Work) -> None:
    """Count expected events from the leaves up.

    P(known now | state next, responses so far) does not depend on later responses, so a node's
    counts are linear in its children's, and all who pass through it are counted at once.
    """
    hits, chances = work.hits, work.chances
    for node in range(len(tree.parent) - 1, 0, -1):
        row, seen, ahead = tree.rates[node], work.seen[node], work.ahead[node]
        passing, going_on = tree.passing[node], tree.going_on[node]
        known_next, work.known_next[node] = work.known_next[node], 0.0
        learned = known_next * (1 - seen) * table[row, LEARN] / ahead
        forgot = (going_on - known_next) * seen * table[row, FORGET] / (1 - ahead)
        knew = known_next - learned + forgot
        known = knew + (passing - going_on) * seen
        work.known_next[tree.parent[node]] += known

        right = 1.0 * tree.correct[node]
        hits[row, LEARN] += learned
        hits[row, GUESS] += (passing - known) * right
        hits[row, SLIP] += known * (1 - right)
        hits[row, FORGET] += forgot
        chances[row, LEARN] += going_on - knew
        chances[row, GUESS] += passing - known
        chances[row, SLIP] += known
        chances[row, FORGET] += knew
    hits[0, PRIOR], chances[0, PRIOR] = work.known_next[0], tree.going_on[0]
    work.known_next[0] = 0.0


@inner
def _maximise(table: Floats, plan: Plan, work: _Work) -> float:
    """Set each rate to its shrunk and bounded estimate, and return the largest change."""
    hits, chances = work.hits, work.chances
    rows, columns = table.shape
    for row in range(1, rows):
        for column in range(columns):
            hits[0, column] += hits[row, column]
            chances[0, column] += chances[row, column]
    change = 0.0
    for row in range(rows):
        for column in range(columns):
            work.before[row, column] = table[row, column]
            toward = table[0, column] if row else TYPICAL[column]
            if plan.free[column] and (row == 0 or plan.by_question[column]):
                table[row, column] = (hits[row, column] + PSEUDO_OBSERVATIONS * toward) / (
                    chances[row, column] + PSEUDO_OBSERVATIONS
                )
            elif row:
                table[row, column] = toward
            hits[row, column] = chances[row, column] = 0.0
        bound(table[row], plan.free, plan.threshold)
        for column in range(columns):
            change = max(change, abs(table[row, column] - work.before[row, column]))
    return change
