"""Responses drawn from a known Q-matrix under DINA, for tests and benchmarks of its recovery."""

import numpy as np
import pandas as pd


def planted(
    skills, seed, *, students=8000, questions=29, noise=(0.1, 0.1), missing=0.0, correlation=0.3
):
    """Return a log and the Q-matrix that it came from.

    Each skill has one question to itself, and the others have one to three skills. A student's
    skills share a common ability. Each slip and each guess is drawn from the range `noise`.
    """
    random = np.random.default_rng([skills, seed])
    sizes = random.choice([1, 2, 3], questions, p=[0.4, 0.4, 0.2])
    cells = random.random((questions, skills)).argsort(axis=1) < sizes[:, None]
    cells[:skills] = np.eye(skills, dtype=bool)
    cells = random.permutation(cells)
    shared, own = random.normal(size=(students, 1)), random.normal(size=(students, skills))
    ability = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
    able = ~((ability < random.uniform(-0.6, 0.1, skills)) @ cells.T)
    slip, guess = random.uniform(*noise, (2, questions))
    right = random.random(able.shape) < np.where(able, 1 - slip, guess)
    student, question = np.nonzero(random.random(able.shape) >= missing)
    names = [f"q{number}" for number in range(questions)]
    log = pd.DataFrame(
        {
            "student": pd.Index([f"s{number}" for number in range(students)])[student],
            "question": pd.Index(names)[question],
            "correct": right[student, question],
        }
    )
    q_matrix = {
        name: tuple(f"planted {skill}" for skill in np.flatnonzero(row))
        for name, row in zip(names, cells, strict=True)
    }
    return log, q_matrix
