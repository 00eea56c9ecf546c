"""What all the periods' models share: the Q-matrix, and the medians of the `average` rule.

With a median of its own, a period would hide its own drift, and no two periods' models would be
forecasting the same responses.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace

from mastery.batch.drift_analysis.cohorts import Study
from mastery.batch.evaluation.folds import FOLDS
from mastery.batch.q_matrix import QMatrix, check_places_any, placed
from mastery.batch.training.responses import tagged_skills, with_medians
from mastery.batch.training.source import Source
from mastery.models.model import Model
from mastery.models.replay import replay


class Footing(NamedTuple):
    """Models with no parameters yet: one from all the students, and one without each fold."""

    domain: str
    whole: Model
    by_fold: list[Model]


def find_footing(
    study: Study,
    blank: Model,
    given: QMatrix | None,
    lender: Model | None,
    seed: int,
    say: Callable[[str], None],
) -> Footing:
    """Take the given Q-matrix, the lender's or the tags'; with none, learn one from all periods."""
    rows = given if given is not None else lender.q_matrix if lender else {}
    tagged = study.log["question"].notna() & study.log["skills"].to_numpy().astype(bool)
    asked = study.log.loc[tagged, ["question"]].astype("category").reset_index(names="row")
    questions = study.log["question"].dropna().unique().tolist()
    known = {name: tuple(rows[name]) for name in questions if placed(rows.get(name, ()))}
    if given is not None:
        check_places_any(given, questions)
    tags = tagged_skills(study.log, asked)
    expert = tags | known
    first_samples = np.any([study.rows(n, 0) for n in range(len(study.cohorts))], axis=0)
    pooled = study.part(first_samples).untagged()
    whole = replace(with_medians(pooled.log, blank), q_matrix=expert)
    source = _learned_by(lender, study.log) if lender and known and given is None else None
    if not expert:
        source = Source("dina", None, {}, {})
        learned = source.learn(replay(pooled.log, whole), {}, seed, say)
        whole = replace(whole, q_matrix=learned.q_matrix)

    by_fold = []
    for fold in range(FOLDS if source or whole.medians else 0):
        say(f"Fold {fold + 1} of {FOLDS}: finding what the periods share")
        training = pooled.part(pooled.fold[pooled.student] != fold).log
        model = with_medians(training, whole)
        if source:
            learned = source.learn(replay(training, model), tags, seed)
            model = replace(model, q_matrix=learned.q_matrix)
        by_fold.append(model)
    domain = "dina" if not expert else "tags" if not known else "model"
    return Footing("expert" if given else domain, whole, by_fold or [whole] * FOLDS)


def _learned_by(lender: Model, log: pd.DataFrame) -> Source | None:
    """How to learn or refine a Q-matrix again, if it may have seen the students to be scored."""
    if lender.training is None or lender.training.domain in ("expert", "tags"):
        return None
    return Source.choose(log, None, None, lender.training.options.skills, lender).for_trial()
