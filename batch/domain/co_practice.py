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
from mastery.models.compiled import in_place

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

# At the usual 1, a group of a long course runs over several topics.
RESOLUTION = 3.0
MOST_GROUPS = 200
_MOST_SWEEPS = 20


class _Graph(NamedTuple):
    """Node i's links are entries `starts[i]` to `starts[i + 1]`, and weigh `degree[i]` in all."""

    starts: Ints
    others: Ints
    weights: Floats
    degree: Floats


def co_practised(responses: pd.DataFrame, answers: Answers, seed: int) -> Cells:
    """Give each question of `answers` its group, or an empty row if it is in no sizeable one."""
    links = _links(responses, answers)
    if not links.nnz:
        return np.zeros((answers.questions, 0), np.bool_)
    group = _communities(links, np.random.default_rng(seed))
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


def _communities(links: csr_array, random: np.random.Generator) -> Ints:
    """Move nodes between groups, then make each group one node, until nothing moves."""
    community = np.arange(links.shape[0])
    cost = RESOLUTION / links.sum()
    while True:
        nodes, degree = links.shape[0], links.sum(axis=1)
        starts, others = links.indptr.astype(np.int64), links.indices.astype(np.int64)
        graph, group = _Graph(starts, others, links.data, degree), np.arange(nodes)
        _move(graph, random.permutation(nodes), cost, group, degree.copy(), np.zeros(nodes))
        kept, group = np.unique(group, return_inverse=True)
        if len(kept) == nodes:
            return community
        members = csr_array((np.ones(nodes), (np.arange(nodes), group)))
        links, community = csr_array(members.T @ links @ members), group[community]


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
