"""What a log gives before anything is fitted: its attempt rule, its medians and its tags."""

import numpy as np
import pandas as pd
from msgspec.structs import replace

from mastery.models.model import Model, Rule
from mastery.models.replay import replay


def usual_rule(log: pd.DataFrame) -> Rule:
    """Return `average` if the log has partial scores, and otherwise `every`."""
    passed, score = log["tests_passed"], log["score"]
    partial = ((passed > 0) & (passed < log["tests_total"])) | ((score > 0) & (score < 1))
    return "average" if partial.any() else "every"


def with_medians(log: pd.DataFrame, model: Model) -> Model:
    """Give the model each question's median score, if its attempt rule uses them."""
    if model.policy.rule != "average":
        return model
    responses = replay(log, Model(course=model.course, policy=model.policy))
    if responses.empty:
        return model
    scores = responses["mean_score"].clip(0, 1)
    medians = scores.groupby(responses["question"], observed=True).median()
    return replace(
        model,
        medians=dict(sorted(zip(medians.index.tolist(), medians.tolist(), strict=True))),
        course_median=float(scores.median()),
    )


def tagged_skills(log: pd.DataFrame, responses: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    """Return the Q-matrix that the log's tags give. A question's latest tags stand."""
    tags, rows = log["skills"].to_numpy(), responses["row"].to_numpy()
    tagged = tags.astype(bool)[rows]
    questions = responses["question"].cat
    latest = np.full(len(questions.categories), -1)
    np.maximum.at(latest, questions.codes.to_numpy()[tagged], rows[tagged])
    pairs = sorted(zip(questions.categories.tolist(), latest.tolist(), strict=True))
    return {question: tags[row] for question, row in pairs if row >= 0}
