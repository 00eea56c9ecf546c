"""What a log gives before anything is fitted: its attempt rule, its medians and its tags."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec.structs import replace
from pandas.api.types import union_categoricals

from mastery.models.model import Model, Rule
from mastery.models.replay import replay

_ROWS_AT_A_TIME = 500_000


def responses_of(log: pd.DataFrame, model: Model, columns: Sequence[str]) -> pd.DataFrame:
    """Return these columns of `replay`'s responses, holding few students' histories at a time."""
    parts = 1 + len(log) // _ROWS_AT_A_TIME
    if parts == 1:
        return replay(log, model)[list(columns)]
    codes, students = pd.factorize(log["student"])
    part_of = (codes * parts // len(students)).astype(np.int16)
    del codes
    erasure = log["type"].notna().to_numpy()
    pieces: dict[str, list[pd.Series]] = {column: [] for column in columns}
    for part in range(parts):
        rows = np.flatnonzero((part_of == part) | erasure)
        responses = replay(log.take(rows).reset_index(drop=True), model)
        responses["row"] = rows[responses["row"]]
        for column in columns:
            pieces[column].append(responses[column].copy())
    return pd.DataFrame({column: _joined(pieces.pop(column)) for column in columns}, copy=False)


def _joined(pieces: list[pd.Series]) -> pd.Series:
    if isinstance(pieces[0].dtype, pd.CategoricalDtype):
        return pd.Series(union_categoricals(pieces))
    return pd.concat(pieces, ignore_index=True)


def is_graded(log: pd.DataFrame) -> "pd.Series[bool]":
    """Mark the rows that have an outcome, and are not voids."""
    tested = (log["tests_total"] > 0) & log["tests_passed"].notna()
    marked = log["correct"].notna() | log["score"].notna() | tested
    return (marked | log["assisted"]) & ~log["void"]


def usual_rule(log: pd.DataFrame) -> Rule:
    """Return `average` if the log has partial scores, and otherwise `every`."""
    passed, score = log["tests_passed"], log["score"]
    partial = ((passed > 0) & (passed < log["tests_total"])) | ((score > 0) & (score < 1))
    return "average" if partial.any() else "every"


def with_medians(log: pd.DataFrame, model: Model) -> Model:
    """Give the model each question's median score, if its attempt rule uses them."""
    if model.policy.rule != "average":
        return model
    blank = Model(course=model.course, policy=model.policy)
    return with_medians_of(responses_of(untagged(log), blank, ("question", "mean_score")), model)


def with_medians_of(responses: pd.DataFrame, model: Model) -> Model:
    """The same, from responses under `average`. Their mean scores owe nothing to any median."""
    if responses.empty:
        return model
    scores = responses["mean_score"].clip(0, 1)
    medians = scores.groupby(responses["question"], observed=True).median()
    return replace(
        model,
        medians=dict(sorted(zip(medians.index.tolist(), medians.tolist(), strict=True))),
        course_median=float(scores.median()),
    )


def untagged(log: pd.DataFrame) -> pd.DataFrame:
    """Drop the tags, which slow a replay down, for work that has no use for them."""
    none = np.empty(len(log), object)
    none.fill(())
    return log.assign(skills=none)


def tagged_skills(log: pd.DataFrame, responses: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    """Return the Q-matrix that the log's tags give. A question's latest tags stand."""
    tags, rows = log["skills"].to_numpy(), responses["row"].to_numpy()
    tagged = tags.astype(bool)[rows]
    questions = responses["question"].cat
    latest = np.full(len(questions.categories), -1)
    np.maximum.at(latest, questions.codes.to_numpy()[tagged], rows[tagged])
    pairs = sorted(zip(questions.categories.tolist(), latest.tolist(), strict=True))
    return {question: tags[row] for question, row in pairs if row >= 0}
