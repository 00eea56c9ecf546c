"""EM on the DINA likelihood, in which the Q-matrix's rows are parameters too.

Each of the 2^k states has a probability. A student with all of a question's skills is right unless
they slip, and any other is wrong unless they guess. Each step takes every student's posterior over
the states, then gives each question the row, slip and guess that best fit the expected counts.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mastery.batch.domain import dina_kernels as kernels
from mastery.batch.domain.answers import Answers, Cells
from mastery.batch.domain.states import size_costs, to_bits, to_cells

STEPS = 40
# A step that gains fewer nats than this for each answer, and moves no row, is the last.
TOLERANCE = 2e-5
# Among thousands of questions, a few always waver between two rows.
SHARE_WAVERING = 0.005
START_NOISE = 0.2


class Fit(NamedTuple):
    """A Q-matrix with its DINA parameters. `merit` is the log likelihood less the rows' cost."""

    cells: Cells
    merit: float
    questions: kernels.Questions
    shares: NDArray[np.float64]


def dina(answers: Answers, start: Cells, steps: int = STEPS) -> Fit:
    """Run EM from a Q-matrix. A question whose row is empty is placed by the others."""
    size, skills = start.shape
    states = 1 << skills
    noise = np.full(size, START_NOISE)
    questions = kernels.Questions(to_bits(start), 1 - noise, noise)
    costs = _row_costs(skills)
    shares = np.full(states, 1 / states)
    counts = np.empty((size, 2, states), dtype=np.float32)
    merit = -math.inf
    for _ in range(steps):
        rows, before = questions.rows.copy(), merit
        counts.fill(0)
        # No state's share may reach zero, or it could never return.
        totals = np.full(states, 1 / states)
        merit = kernels.expect(answers.by_student, _evidence(questions, shares), counts, totals)
        merit += unable_likelihood(answers, questions.unable) - float(costs[rows].sum())
        shares = totals / totals.sum()
        kernels.maximise(counts, costs, questions)
        if merit - before < TOLERANCE * len(answers.right) and _still(rows != questions.rows):
            break
    return Fit(to_cells(questions.rows, skills), float(merit), questions, shares)


def settle(answers: Answers, start: Cells, steps: int, opinions: int) -> Fit:
    """Run EM, then again from a second opinion for as long as that gives a likelier fit."""
    fit = dina(answers, start, steps)
    for _ in range(opinions):
        opinion = second_opinion(answers, fit)
        if _still(np.asarray((opinion != fit.cells).any(axis=1))):
            break
        other = dina(answers, opinion, steps)
        if other.merit <= fit.merit:
            break
        fit = other
    return fit


def second_opinion(answers: Answers, fit: Fit) -> Cells:
    """Give each question the row that best predicts it from its students' other answers.

    EM seldom moves a row, because the posteriors already believe it. Here each answer is taken
    back out of the posterior, and the answers are regressed on the chance of having each row.
    """
    size, skills = fit.cells.shape
    sums = np.zeros((size, kernels.SUMS, 1 << skills), dtype=np.float32)
    evidence = _evidence(fit.questions, fit.shares)
    kernels.hold_out(answers.by_student, evidence, sums, np.empty_like(evidence.posterior))
    rows = fit.questions.rows.copy()
    kernels.regress(sums, answers.counts, answers.rights, _row_costs(skills), rows)
    return to_cells(rows, skills)


def bic(answers: Answers, fit: Fit) -> float:
    """The Bayesian information criterion, with a slip and guess a question and a share a state."""
    parameters = 2 * answers.questions + len(fit.shares) - 1
    return parameters * math.log(answers.students) - 2 * fit.merit


def lifts(able: NDArray[np.float64], unable: NDArray[np.float64]) -> NDArray[np.float64]:
    """For a wrong and a right answer to each question, the log odds that it adds to being able."""
    return np.log(np.column_stack([(1 - able) / (1 - unable), able / unable]))


def unable_likelihood(answers: Answers, unable: NDArray[np.float64]) -> float:
    """The log likelihood if nobody had any skill, to which the lifts are added."""
    wrongs = answers.counts - answers.rights
    return float((answers.rights * np.log(unable) + wrongs * np.log1p(-unable)).sum())


def _still(moved: NDArray[np.bool_]) -> bool:
    return bool(moved.mean() < SHARE_WAVERING)


def _row_costs(skills: int) -> NDArray[np.float64]:
    return np.asarray(size_costs(skills)[np.bitwise_count(np.arange(1 << skills))])


def _evidence(questions: kernels.Questions, shares: NDArray[np.float64]) -> kernels.Evidence:
    return kernels.Evidence(
        questions.rows,
        lifts(questions.able, questions.unable).astype(np.float32),
        np.log(shares).astype(np.float32),
        np.empty(len(shares), dtype=np.float32),
    )
