"""Answers that follow BKT exactly, and what the tracker makes of a run of answers."""

import numpy as np
import pandas as pd

from mastery.models.tracker import Tracker
from mastery.schemas import Submission


def responses_from(skill, questions, *, students, seed=0):
    random = np.random.default_rng(seed)
    known = random.random(students) < skill.prior
    columns = []
    for question in questions:
        learn, guess, slip, forget = skill.rates(question)
        columns.append(random.random(students) < np.where(known, 1 - slip, guess))
        known = random.random(students) < np.where(known, 1 - forget, learn)
    return pd.DataFrame(
        {
            "student": np.repeat([f"s{number:05}" for number in range(students)], len(questions)),
            "question": np.tile(questions, students),
            "correct": np.column_stack(columns).ravel(),
        }
    )


def answers(question, run, student="someone new"):
    return [
        Submission(student=student, question=question, correct=right, event_id=f"e{number}")
        for number, right in enumerate(run)
    ]


def verdicts(model, submissions):
    return [event.mastered for event in Tracker(model).apply(submissions).updates]
