"""A Q-matrix: the forms in which a caller may give it, and the questions that it places."""

import os
from collections.abc import Mapping, Sequence

import pandas as pd

from mastery.schemas.errors import InputError
from mastery.schemas.log_columns import listed
from mastery.schemas.mastery_event import GENERAL_SKILL
from mastery.schemas.readers import read_q_matrix
from mastery.schemas.submission import as_text

QMatrix = Mapping[str, Sequence[str]]
GivenQMatrix = QMatrix | pd.DataFrame | str | os.PathLike[str]


def as_q_matrix(given: GivenQMatrix) -> dict[str, tuple[str, ...]]:
    """Read a file, a long or wide DataFrame, or a mapping from questions to skills."""
    if not isinstance(given, Mapping):
        return read_q_matrix(given)
    rows = {}
    for question, skills in given.items():
        names = skills if pd.api.types.is_list_like(skills) else [skills]
        if row := tuple(dict.fromkeys(as_text(name, "q_matrix") for name in names)):
            rows[as_text(question, "q_matrix")] = row
    return rows


def placed(skills: Sequence[str]) -> list[str]:
    """A question's real skills. `(general)` only says that it has none yet."""
    return [skill for skill in skills if skill != GENERAL_SKILL]


def check_places_any(q_matrix: QMatrix, questions: Sequence[str]) -> None:
    """Refuse a Q-matrix that is of no use for these questions, as when their ids differ."""
    if not any(placed(q_matrix.get(name, ())) for name in questions):
        raise InputError(
            f"the Q-matrix places none of the log's questions: it has {listed(list(q_matrix)[:3])}"
            f", where the log has {listed(list(questions[:3]))}"
        )
