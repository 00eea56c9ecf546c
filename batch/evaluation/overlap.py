"""Telling whether a log holds submissions that a model was trained on."""

import pandas as pd

from mastery.batch.training.extent import beyond
from mastery.models.model import Model

# The record of untimed submissions takes one new one in seven for an old one.
_TELLING_SHARE = 0.5
_FEWEST_TO_TELL = 20


def seems_trained_on(model: Model, log: pd.DataFrame) -> bool:
    """Whether the log has the training log's very last time, or mostly its untimed submissions.

    A model holds no student ids, so a part of its training log can pass unnoticed.
    """
    extent = model.training.extent if model.training else None
    if extent is None:
        return False
    submissions = log[log["type"].isna()]
    if extent.until and (submissions["timestamp"] == extent.until).any():
        return True
    known = ~beyond(extent, submissions[submissions["timestamp"].isna()])
    return len(known) >= _FEWEST_TO_TELL and bool(known.mean() > _TELLING_SHARE)
