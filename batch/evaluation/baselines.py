"""The pipeline paper's baselines, which need no Q-matrix."""

import numpy as np
from numpy.typing import NDArray

from mastery.batch.bkt import fit_skills
from mastery.batch.evaluation.timeline import ONLY_BKT, Timeline

BASELINES = ("random", "majority", "bkt-1")


def forecast_baselines(
    timeline: Timeline, held: NDArray[np.bool_], random: np.random.Generator
) -> dict[str, NDArray[np.float64]]:
    """Forecast the held-out responses from the others.

    `random` tosses a coin. `majority` gives each question's commoner response, or the course's
    where the question has none. `bkt-1` is BKT with a skill for each question.
    """
    question = timeline.responses["question"].cat.codes.to_numpy()
    lead = np.bincount(question[~held], timeline.correct[~held] - 0.5, len(timeline.questions))
    majority = np.where(lead == 0, lead.sum() >= 0, lead > 0)
    own_skills = {name: (name,) for name in timeline.questions}
    skills = fit_skills(timeline.responses[~held], own_skills)
    return {
        "random": random.integers(2, size=held.sum()).astype(np.float64),
        "majority": majority[question[held]].astype(np.float64),
        "bkt-1": timeline.forecast(own_skills, skills, held, grid=ONLY_BKT).held_out[:, 0],
    }
