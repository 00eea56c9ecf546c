"""One skill's responses, laid out for EM."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.batch.q_matrix import QMatrix
from mastery.models.compiled import in_place
from mastery.schemas.mastery_event import GENERAL_SKILL

Ints = NDArray[np.int32]


class Practice(NamedTuple):
    """The responses that count toward one skill, grouped by student and in order."""

    student: Ints
    question: Ints
    correct: NDArray[np.bool_]


class Tree(NamedTuple):
    """Students' sequences, in which those that begin alike share their first nodes.

    Node 0 is the root, and stands for no response. Nodes come in order of depth, so that the
    processor need not wait for one node's arithmetic before it starts on the next. `rates` is a
    node's row of parameters. `passing` students reach it, of whom `going_on` respond again.
    """

    parent: Ints
    rates: Ints
    correct: NDArray[np.bool_]
    passing: Ints
    going_on: Ints


class PracticeBySkill:
    """Finds each skill's responses. A question that the Q-matrix lacks counts toward (general)."""

    def __init__(self, responses: pd.DataFrame, q_matrix: QMatrix) -> None:
        question = responses["question"].astype("category").cat
        self.questions: list[str] = question.categories.tolist()
        self._all = Practice(
            responses["student"].astype("category").cat.codes.to_numpy().astype(np.int32),
            question.codes.to_numpy().astype(np.int32),
            responses["correct"].to_numpy(np.bool_, copy=True),
        )
        # Questions with the same skills form a kind, and the responses are sorted once, by kind.
        kinds: dict[Sequence[str], int] = {}
        kind_of = [
            kinds.setdefault(tuple(q_matrix.get(name) or (GENERAL_SKILL,)), len(kinds))
            for name in self.questions
        ]
        # numpy sorts numbers of up to 16 bits by counting.
        kind = np.array(kind_of, np.min_scalar_type(len(kinds)))[self._all.question]
        by_kind = np.argsort(kind, kind="stable").astype(np.int32)
        ends = np.bincount(kind, minlength=len(kinds)).cumsum()
        self._rows: dict[str, list[Ints]] = {
            skill: [] for skills in dict.fromkeys(map(tuple, q_matrix.values())) for skill in skills
        }
        for skills, rows in zip(kinds, np.split(by_kind, ends)[:-1], strict=True):
            for skill in skills if len(rows) else ():
                self._rows.setdefault(skill, []).append(rows)

    def sizes(self) -> dict[str, int]:
        """Return each skill's number of responses, in the Q-matrix's order."""
        return {skill: sum(map(len, parts)) for skill, parts in self._rows.items()}

    def __getitem__(self, skill: str) -> Practice:
        rows = np.concatenate([np.empty(0, np.int32), *self._rows[skill]])
        rows.sort()
        return Practice(*(column.take(rows) for column in self._all))


def grow_tree(practice: Practice, rates: Ints | None = None) -> Tree:
    """Lay out a skill's responses. `rates` gives each one's row of parameters, if they differ."""
    rows = np.zeros(len(practice.correct), np.int32) if rates is None else rates
    most = len(rows) + 1
    parent, node_rates, passing, going_on, upcoming, reached = np.zeros((6, most), np.int32)
    tree = Tree(parent, node_rates, np.zeros(most, np.bool_), passing, going_on)
    nodes = _grow(practice, rows, tree, np.zeros(2 * most, np.int32), upcoming, reached)
    return Tree._make(column[:nodes] for column in tree)


@in_place
def _grow(
    practice: Practice, rates: Ints, tree: Tree, child: Ints, upcoming: Ints, reached: Ints
) -> int:
    """Fill in the tree a depth at a time, and return its number of nodes.

    Each student still going has an `upcoming` response, and a node that they have `reached`. A node
    remembers only its latest wrong and right `child`. A miss costs a node, and no more.
    """
    student, correct, going = practice.student, practice.correct, 0
    for row in range(len(student)):
        if row == 0 or student[row] != student[row - 1]:
            upcoming[going] = row
            going += 1

    nodes = 1
    while going:
        still_going = 0
        for place in range(going):
            row, above = upcoming[place], reached[place]
            node = child[2 * above + correct[row]]
            if node == 0 or tree.rates[node] != rates[row]:
                node = child[2 * above + correct[row]] = nodes
                tree.parent[node], tree.rates[node] = above, rates[row]
                tree.correct[node] = correct[row]
                nodes += 1
            tree.passing[node] += 1
            tree.going_on[above] += 1
            if row + 1 < len(student) and student[row + 1] == student[row]:
                upcoming[still_going], reached[still_going] = row + 1, node
                still_going += 1
        going = still_going
    return nodes
