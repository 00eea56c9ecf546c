"""One fold of `compare`: fit and choose on the training students, then forecast the rest."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.batch.bkt import fit_skills
from mastery.batch.domain.answers import Answers
from mastery.batch.domain.learning import learn_q_matrix, refine_expert
from mastery.batch.domain.matching import from_cells
from mastery.batch.domain.naming import distinct
from mastery.batch.domain.search import Method, Search
from mastery.batch.domain.states import EXACT_SKILLS
from mastery.batch.evaluation.grid import PAPERS_GRID
from mastery.batch.evaluation.timeline import Timeline
from mastery.batch.q_matrix import QMatrix, placed
from mastery.batch.threads import in_threads

Floats = NDArray[np.float64]


class Candidate(NamedTuple):
    """A Q-matrix with `k` skills. One that is not `eligible` is only a point on a curve."""

    domain: str
    k: int
    q_matrix: QMatrix
    eligible: bool = True


class Trial(NamedTuple):
    """A student model on a candidate, at the `setting` that did best on the training students.

    `errors` are the sums of squares on the held-out students, at each setting in turn.
    """

    candidate: Candidate
    setting: int
    training_error: float
    errors: Floats
    forecasts: Floats


class Combination(NamedTuple):
    domain: str
    model: str
    after: bool


def run_fold(
    timeline: Timeline,
    held: NDArray[np.bool_],
    expert: QMatrix,
    *,
    score_after: bool,
    seed: int,
) -> dict[Combination, list[Trial]]:
    """Return each combination's trials, by rising k."""
    training = timeline.responses[~held]

    def try_out(candidate: Candidate) -> list[tuple[Combination, Trial]]:
        skills, trials = fit_skills(training, candidate.q_matrix), []
        for after in (False, True)[: 1 + score_after]:
            found = timeline.forecast(candidate.q_matrix, skills, held, after=after)
            for model, columns in PAPERS_GRID.columns().items():
                best = int(found.training_error[columns].argmin())
                trial = Trial(
                    candidate,
                    setting=best,
                    training_error=found.training_error[columns[best]],
                    errors=found.held_out_error[columns],
                    forecasts=found.held_out[:, columns[best]].copy(),
                )
                trials.append((Combination(candidate.domain, model, after), trial))
        return trials

    combinations: dict[Combination, list[Trial]] = {}
    # Each is tried as soon as it is learned, on whichever core the search leaves idle.
    for trials in in_threads(try_out, _candidates(training, expert, seed)):
        for combination, trial in trials:
            combinations.setdefault(combination, []).append(trial)
    return combinations


def chosen(trials: list[Trial]) -> Trial:
    """The trial that did best on the training students, with the fewest skills on a tie."""
    eligible = (trial for trial in trials if trial.candidate.eligible)
    return min(eligible, key=lambda trial: trial.training_error)


def _candidates(training: pd.DataFrame, expert: QMatrix, seed: int) -> Iterator[Candidate]:
    answers = Answers.of(training, seed=seed).placeable()
    search = Search(answers, seed=seed) if answers.questions else None

    def learned(method: Method, skills: int) -> QMatrix:
        if search is None:
            return {}
        cells = distinct(search.learn(method, skills))
        return from_cells(answers.names, cells, [str(number) for number in range(cells.shape[1])])

    sizes = range(1, min(EXACT_SKILLS, max(answers.questions, 1)) + 1)
    count = len({skill for skills in expert.values() for skill in placed(skills)})
    yield from (Candidate("hill-climbing", k, learned("hill-climbing", k)) for k in sizes)
    if expert:
        yield Candidate("als-expert", count, refine_expert(answers, expert))
    yield from (Candidate("als-hill-climbing", k, learned("als-hill-climbing", k)) for k in sizes)
    bics = search.bics() if search else {1: 0.0}
    yield from (
        Candidate("dina", k, learned("dina", k), bics[k] == min(bics.values())) for k in bics
    )
    grouped = learn_q_matrix(training, domain="co-practice", seed=seed)
    yield Candidate("co-practice", max(len(grouped.skills), 1), grouped.q_matrix)
    if expert:
        yield Candidate("expert", count, expert)
