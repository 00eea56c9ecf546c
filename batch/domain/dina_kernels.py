"""The loops of DINA's EM. Each inner one runs over all the states, in the CPU's vector lanes."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mastery.batch.domain.answers import Lines
from mastery.models.compiled import compiled

Table = NDArray[np.float32]

# What `hold_out` sums for each question and row: the chance p of having it, p^2, and p if right.
SUMS = 3
PLAIN, SQUARED, IF_RIGHT = range(SUMS)
_LEAST_POWER = -24.0

# Sums may be reordered, which lets them vectorise. The order is fixed at compile time.
vectorised = partial(
    compiled,
    fastmath={"reassoc", "contract", "arcp", "nnan", "nsz"},
    _nrt=False,
    no_cfunc_wrapper=True,
)


class Questions(NamedTuple):
    """Each question's row, and its chance of a right answer with those skills and without."""

    rows: NDArray[np.uint32]
    able: NDArray[np.float64]
    unable: NDArray[np.float64]


class Evidence(NamedTuple):
    """What a posterior is made from, and the room to make it in."""

    rows: NDArray[np.uint32]
    lifts: Table
    log_shares: Table
    posterior: Table


@vectorised
def expect(lines: Lines, evidence: Evidence, counts: Table, totals: NDArray[np.float64]) -> float:
    """Add each student's posterior to `totals`, and to counts[question, right] for their answers.

    Returns the log likelihood, less that of students who lack every skill.
    """
    likelihood, posterior = 0.0, evidence.posterior
    for student in range(len(lines.starts) - 1):
        likelihood += _infer(lines, student, evidence)
        for state in range(len(posterior)):
            totals[state] += posterior[state]
        for entry in range(lines.starts[student], lines.starts[student + 1]):
            tally = counts[lines.others[entry], lines.right[entry]]
            for state in range(len(posterior)):
                tally[state] += posterior[state]
    return likelihood


@vectorised
def maximise(counts: Table, costs: NDArray[np.float64], questions: Questions) -> None:
    """Give each question the row, slip and guess that best fit its expected counts."""
    for question in range(len(counts)):
        wrong, right = counts[question, 0], counts[question, 1]
        _sum_supersets(wrong)
        _sum_supersets(right)
        best = -math.inf
        for row in range(1, len(costs)):
            merit, able, unable = split_fit(wrong[row], right[row], wrong[0], right[0])
            if merit - costs[row] > best:
                best = merit - costs[row]
                questions.rows[question] = row
                questions.able[question], questions.unable[question] = able, unable


@vectorised
def split_fit(
    able_wrong: float, able_right: float, wrong: float, right: float
) -> tuple[float, float, float]:
    """Fit a question's answers, given how many came from students with its skills.

    Returns the log likelihood and the chances of a right answer with the skills and without.
    Half an answer is added to each count, and having the skills may never hurt.
    """
    other_wrong, other_right = max(wrong - able_wrong, 0.0), max(right - able_right, 0.0)
    able = (able_right + 0.5) / (able_right + 1.0 + able_wrong)
    unable = (other_right + 0.5) / (other_right + 1.0 + other_wrong)
    if able < unable:
        able = unable = (right + 0.5) / (right + 1.0 + wrong)
    likelihood = able_right * math.log(able) + able_wrong * math.log(1 - able)
    likelihood += other_right * math.log(unable) + other_wrong * math.log(1 - unable)
    return likelihood, able, unable


@vectorised
def hold_out(lines: Lines, evidence: Evidence, sums: Table, with_own: Table) -> None:
    """Sum, over each question's students, their chance of having each row without that answer.

    With H the posterior chance of having a row, q the question's row and c = e^-lift - 1, that
    chance is (H[row] + c H[row | q]) / (1 + c H[q]).
    """
    having = evidence.posterior
    for student in range(len(lines.starts) - 1):
        _infer(lines, student, evidence)
        _sum_supersets(having)
        for entry in range(lines.starts[student], lines.starts[student + 1]):
            question, right = lines.others[entry], lines.right[entry]
            own, undo = evidence.rows[question], np.expm1(-evidence.lifts[question, right])
            scale = np.float32(1) / (having[0] + undo * having[own])
            plain, squared = sums[question, PLAIN], sums[question, SQUARED]
            if_right = sums[question, IF_RIGHT]
            # This loop cannot vectorise, and would hold back the next if they were one.
            for row in range(len(having)):
                with_own[row] = having[np.uint32(row | own)]
            for row in range(len(having)):
                chance = (having[row] + undo * with_own[row]) * scale
                plain[row] += chance
                squared[row] += chance * chance
                if_right[row] += chance * np.float32(right)


@vectorised
def regress(
    sums: Table,
    counts: NDArray[np.intp],
    rights: NDArray[np.intp],
    costs: NDArray[np.float64],
    rows: NDArray[np.uint32],
) -> None:
    """Choose each question's row by the nats that it explains, -n/2 ln(1 - R^2), less its cost."""
    for question in range(len(rows)):
        count, mean, best = counts[question], rights[question] / counts[question], -math.inf
        for row in range(1, len(costs)):
            plain = np.float64(sums[question, PLAIN, row])
            together = max(sums[question, IF_RIGHT, row] - plain * mean, 0.0)
            spread = max(sums[question, SQUARED, row] - plain * plain / count, 1e-3 * count)
            explained = min(together * together / (spread * count * mean * (1 - mean)), 0.999)
            merit = -count / 2 * math.log1p(-explained) - costs[row]
            if merit > best:
                best, rows[question] = merit, row


@vectorised
def _infer(lines: Lines, student: int, evidence: Evidence) -> float:
    """Fill in a student's posterior, and return the log of what it had to be divided by."""
    posterior, states = evidence.posterior, len(evidence.posterior)
    for state in range(states):
        posterior[state] = evidence.log_shares[state]
    for entry in range(lines.starts[student], lines.starts[student + 1]):
        question = lines.others[entry]
        row, lift = evidence.rows[question], evidence.lifts[question, lines.right[entry]]
        for state in range(states):
            posterior[state] += lift if np.uint32(row & ~state) == 0 else np.float32(0)
    peak, total = posterior[0], np.float32(0)
    for state in range(states):
        peak = posterior[state] if posterior[state] > peak else peak
    for state in range(states):
        posterior[state] = _exp(posterior[state] - peak)
        total += posterior[state]
    for state in range(states):
        posterior[state] /= total
    return float(peak) + math.log(total)


@vectorised
def _exp(power: np.float32) -> np.float32:
    """e^power for power <= 0, as (e^(power/32))^32. Unlike math.exp, it vectorises."""
    small = max(power, np.float32(_LEAST_POWER)) * np.float32(1 / 32)
    value = np.float32(1)
    for term in range(6, 0, -1):
        value = np.float32(1) + value * small * np.float32(1 / term)
    for _ in range(5):
        value *= value
    return value


@vectorised
def _sum_supersets(values: Table) -> None:
    """Replace each state's value by the sum over the states that have all its skills."""
    bit = 1
    while bit < len(values):
        for block in range(0, len(values), 2 * bit):
            for state in range(block, block + bit):
                values[np.uint32(state)] += values[np.uint32(state + bit)]
        bit *= 2
