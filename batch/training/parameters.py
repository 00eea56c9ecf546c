"""BKT's parameters for all of a model's skills, with (general) among them."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from msgspec.structs import replace

from mastery.batch.bkt.fit import Fit, Method, fit_by_em
from mastery.batch.bkt.variant import Variant
from mastery.batch.q_matrix import QMatrix
from mastery.schemas.mastery_event import GENERAL_SKILL

Fitter = Callable[[pd.DataFrame, QMatrix, Method], dict[str, Fit]]

# Plenty for five parameters, and it spares a large log a fit that runs on one core.
_POOLED_RESPONSES = 200_000


def fit_parameters(
    responses: pd.DataFrame, q_matrix: QMatrix, tags: QMatrix, method: Method, fitter: Fitter
) -> dict[str, Fit]:
    """Fit the skills that the tracker would count these responses toward."""
    placed = {question: own for question, own in q_matrix.items() if own != (GENERAL_SKILL,)}
    fits = fitter(responses, {**tags, **placed}, method)
    general = fits.pop(GENERAL_SKILL, None)
    if general is None or "thin" in general.evidence.flags:
        general = _pooled(responses, method)
    return dict(sorted(fits.items())) | {GENERAL_SKILL: general}


def _pooled(responses: pd.DataFrame, method: Method) -> Fit:
    """Fit the whole course as one skill, which is the best guess at a question never seen."""
    stride = 1 + len(responses) // _POOLED_RESPONSES
    chosen = responses["student"].cat.codes.to_numpy().astype(np.int64) % stride == 0
    sample = responses.loc[chosen, ["student", "question", "correct"]]
    shared = Method(Variant(method.variant.forgetting), method.threshold, method.fixed)
    skill, evidence = fit_by_em(sample, {}, shared)[GENERAL_SKILL]
    flags = (*evidence.flags, "pooled")
    return Fit(skill, replace(evidence, flags=flags))
