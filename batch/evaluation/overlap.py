"""Telling whether a log holds submissions that a model was trained on."""

import pandas as pd

from mastery.batch.training.extent import beyond
from mastery.models.model import Model

# The record of untimed submissions takes up to half of new students for old ones.
_TELLING_SHARE = 0.9
_FEWEST_STUDENTS = 8


def seems_trained_on(model: Model, log: pd.DataFrame) -> bool:
    """Whether the log has the training log's very last time, or nearly only its untimed students.

    A model holds no student ids, so a part of its training log can pass unnoticed.
    """
    extent = model.training.extent if model.training else None
    if extent is None:
        return False
    submissions = log[log["type"].isna()]
    if extent.until and (submissions["timestamp"] == extent.until).any():
        return True
    untimed = submissions[submissions["timestamp"].isna()]
    known = ~untimed.assign(new=beyond(extent, untimed)).groupby("student")["new"].any()
    return len(known) >= _FEWEST_STUDENTS and bool(known.mean() > _TELLING_SHARE)
