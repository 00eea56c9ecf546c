"""pyBKT in place of our own EM."""

import sys
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from mastery.batch.bkt.fit import Fit, Method, evidence_of, fit_by_em, within_bounds
from mastery.batch.bkt.pybkt_exchange import THEIR_NAMES, pybkt_model, skills_of
from mastery.batch.bkt.sequences import Practice, PracticeBySkill
from mastery.batch.bkt.variant import fixed_for
from mastery.batch.bkt.verdicts import verdict_fault
from mastery.batch.q_matrix import QMatrix
from mastery.schemas.errors import InputError

# pyBKT reads a skill's name as a regular expression, so it never sees the real one.
_SKILL = "skill"


def fit_by_pybkt(responses: pd.DataFrame, q_matrix: QMatrix, method: Method) -> dict[str, Fit]:
    """Fit each skill with pyBKT, and bound those whose verdicts would make no sense.

    pyBKT has no shrinkage, and gives NaN on thin skills, so those keep the fit of our own EM.
    """
    pybkt_model()
    if method.variant.by_question and "C++" in sys.modules["pyBKT"].version:
        raise InputError(
            "pyBKT's C++ build gives every question the first one's rates: "
            "use its Python build or the default fitter for this variant"
        )
    fits = fit_by_em(responses, q_matrix, method)
    practice = PracticeBySkill(responses, q_matrix)
    for name, ours in fits.items():
        if "thin" not in ours.evidence.flags:
            fixed = fixed_for(name, method.fixed)
            fits[name] = _fit_skill(practice[name], practice.questions, fixed, method)
    return fits


def _fit_skill(
    practice: Practice, questions: list[str], fixed: dict[str, float], method: Method
) -> Fit:
    variant = method.variant
    data = pd.DataFrame(
        {
            "order_id": np.arange(len(practice.student)),
            "user_id": practice.student,
            "skill_name": _SKILL,
            "template_id": practice.question,
            "correct": practice.correct.astype(np.int64),
        }
    )
    asked = len(np.unique(practice.question))
    held: dict[str, Any] = {}
    for key, value in fixed.items():
        varies = (
            variant.guess_by_question if key in ("guess", "slip") else variant.learn_by_question
        )
        held[THEIR_NAMES[key]] = value if key == "prior" else np.full(asked if varies else 1, value)
    theirs = pybkt_model(seed=method.seed, num_fits=1 + method.restarts, parallel=False)
    with np.errstate(all="ignore"):
        theirs.fit(
            data=data,
            forgets=variant.forgetting,
            multigs=variant.guess_by_question,
            multilearn=variant.learn_by_question,
            fixed={_SKILL: held} if held else None,
        )
    # A question that no student followed with another has no learn rate.
    skill = skills_of(theirs.params().dropna())[_SKILL]
    named = {questions[int(code)]: rates for code, rates in skill.by_question.items()}
    skill = replace(skill, by_question=dict(sorted(named.items())))
    if verdict_fault(skill, method.threshold):
        return Fit(within_bounds(skill, method.threshold, fixed), evidence_of(practice, "bounded"))
    return Fit(skill, evidence_of(practice))
