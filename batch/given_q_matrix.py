"""A Q-matrix in any of the forms in which a Python caller may have it."""

import os
from collections.abc import Mapping, Sequence

import pandas as pd

from mastery.schemas.readers import read_q_matrix
from mastery.schemas.submission import as_text

GivenQMatrix = Mapping[str, Sequence[str]] | pd.DataFrame | str | os.PathLike[str]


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
