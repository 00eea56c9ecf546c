"""Skills as groups of questions that students practise one after another.

Courses set their work a topic at a time, so the order of a log says which questions belong
together, even where each has too few answers to be placed by them. Two questions are linked each
time that a student goes from one to the other, and the groups are that graph's communities, found
by the Louvain method.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mastery.batch.domain.answers import ANSWERS_TO_PLACE, Answers, Cells
from mastery.batch.q_matrix import QMatrix, placed
from mastery.models.compiled import in_place

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

# At the usual 1, a group of a long course runs over several topics.
RESOLUTION = 3.0
MOST_GROUPS = 200
# Many groupings are about as good, and each change of skills moves students' masteries.
_WORTH_REGROUPING = 0.02
_MOST_SWEEPS = 20


class _Graph(NamedTuple):
    """Node i's links are entries `starts[i]` to `starts[i + 1]`, and weigh `degree[i]` in all."""

    starts: Ints
    others: Ints
    weights: Floats
    degree: Floats


def co_practised(responses: pd.DataFrame, answers: Answers, previous: QMatrix, seed: int) -> Cells:
    """Give each question of `answers` its group, or an empty row if it is in no sizeable one."""
    links = _links(responses, answers)
    if not links.nnz:
        return np.zeros((answers.questions, 0), np.bool_)
    group = _communities(links, np.arange(answers.questions), seed)
    if previous:
        resumed = _communities(links, _groups_in(previous, answers), seed)
        if _modularity(links, resumed) > _modularity(links, group) - _WORTH_REGROUPING:
            group = resumed
    sizes = np.bincount(group, answers.counts)
    largest = np.argsort(-sizes, kind="stable")[:MOST_GROUPS]
    return np.asarray(group[:, None] == largest[sizes[largest] >= ANSWERS_TO_PLACE])


def _links(responses: pd.DataFrame, answers: Answers) -> csr_array:
    """Count the steps between each two questions, in either direction. Retries are no steps."""
    firsts = responses.drop_duplicates(["student", "question"])
    student = pd.factorize(firsts["student"])[0]
    order = np.argsort(student, kind="stable")
    question = pd.Index(answers.names).get_indexer(pd.Index(firsts["question"]))[order]
    steps = np.flatnonzero(np.diff(student[order]) == 0)
    ends = question[steps], question[steps + 1]
    onward = csr_array((np.ones(len(steps)), ends), shape=(answers.questions,) * 2)
    return csr_array(onward + onward.T)


def _groups_in(q_matrix: QMatrix, answers: Answers) -> Ints:
    """Number the questions by their first skill. One that has none is a group of its own."""
    firsts = [next(iter(placed(q_matrix.get(name, ()))), None) for name in answers.names]
    skill = pd.factorize(np.array(firsts, object))[0]
    return pd.factorize(np.where(skill < 0, -1 - np.arange(len(skill)), skill))[0]


def _modularity(links: csr_array, group: Ints) -> float:
    """The share of links within groups, less RESOLUTION times the share that chance would give."""
    between = _merged(links, group) / links.sum()
    return float(between.trace() - RESOLUTION * np.square(between.sum(axis=1)).sum())


def _communities(links: csr_array, start: Ints, seed: int) -> Ints:
    """Move nodes between groups, then make each group one node, until no two merge."""
    random, cost = np.random.default_rng(seed), RESOLUTION / links.sum()
    community, group = np.arange(len(start)), start.copy()
    while True:
        nodes, degree = len(group), links.sum(axis=1)
        starts, others = links.indptr.astype(np.int64), links.indices.astype(np.int64)
        graph = _Graph(starts, others, links.data, degree)
        group_degree = np.asarray(np.bincount(group, degree), np.float64)
        _move(graph, random.permutation(nodes), cost, group, group_degree, np.zeros(nodes))
        kept, group = np.unique(group, return_inverse=True)
        if len(kept) == nodes:
            return community
        links, community, group = _merged(links, group), group[community], np.arange(len(kept))


def _merged(links: csr_array, group: Ints) -> csr_array:
    members = csr_array((np.ones(len(group)), (np.arange(len(group)), group)))
    return csr_array(members.T @ links @ members)


@in_place
def _move(
    graph: _Graph, order: Ints, cost: float, group: Ints, group_degree: Floats, shared: Floats
) -> None:
    """Move each node in turn to the neighbouring group where it adds most to the modularity.

    That is the weight of its links into the group, less cost * its degree * the group's degree.
    """
    for _ in range(_MOST_SWEEPS):
        moved = False
        for node in order:
            first, last, degree = graph.starts[node], graph.starts[node + 1], graph.degree[node]
            own = best = group[node]
            group_degree[own] -= degree
            for link in range(first, last):
                if graph.others[link] != node:
                    shared[group[graph.others[link]]] += graph.weights[link]
            most = shared[own] - cost * degree * group_degree[own]
            for link in range(first, last):
                other = group[graph.others[link]]
                gain = shared[other] - cost * degree * group_degree[other]
                if gain > most:
                    most, best = gain, other
            for link in range(first, last):
                shared[group[graph.others[link]]] = 0
            group[node] = best
            group_degree[best] += degree
            moved |= best != own
        if not moved:
            return
