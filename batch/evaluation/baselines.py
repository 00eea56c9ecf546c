"""The pipeline paper's baselines, which need no Q-matrix."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.batch.bkt import fit_skills
from mastery.batch.evaluation.grid import ONLY_BKT
from mastery.batch.evaluation.timeline import Timeline

BASELINES = ("random", "majority", "bkt-1")


def forecast_baselines(
    timeline: Timeline, held: NDArray[np.bool_], random: np.random.Generator
) -> dict[str, NDArray[np.float64]]:
    """Forecast the held-out responses from the others."""
    training, q_matrix = timeline.responses[~held], own_skills(timeline.questions)
    skills = fit_skills(training, q_matrix)
    return {
        "random": coin_tosses(int(held.sum()), random),
        "majority": majority(training, timeline.responses["question"][held]),
        "bkt-1": timeline.forecast(q_matrix, skills, held, grid=ONLY_BKT).held_out[:, 0],
    }


def coin_tosses(count: int, random: np.random.Generator) -> NDArray[np.float64]:
    """Forecast right or wrong at random."""
    return random.integers(2, size=count).astype(np.float64)


def majority(training: pd.DataFrame, asked: "pd.Series[str]") -> NDArray[np.float64]:
    """Forecast each question's commoner response, or the course's where the question has none."""
    leads = (training["correct"] - 0.5).groupby(training["question"], observed=True).sum()
    lead = leads.reindex(asked.cat.categories, fill_value=0).to_numpy()
    right = np.where(lead == 0, leads.sum() >= 0, lead > 0)
    return np.asarray(right[asked.cat.codes], np.float64)


def own_skills(questions: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Return BKT-1's Q-matrix, with a skill for each question."""
    return {question: (str(number),) for number, question in enumerate(questions)}
