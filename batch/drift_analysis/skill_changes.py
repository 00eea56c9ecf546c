"""Which skills drifted, and in which of BKT's parameters.

Each student's responses pull the four parameters some way. If nothing has changed, two periods'
students pull alike on average, whether or not BKT describes them well.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace
from scipy.special import fdtrc

from mastery.batch.bkt import fit_skills
from mastery.batch.bkt.sequences import Practice, PracticeBySkill, QMatrix
from mastery.batch.drift_analysis.cohorts import FEWEST_STUDENTS
from mastery.batch.drift_analysis.estimates import Floats
from mastery.batch.drift_analysis.losses import rounded
from mastery.models.compiled import in_place
from mastery.models.kernels.student_models import bkt_forecast, bkt_step, odds_of
from mastery.schemas.drift_report import SkillDrift
from mastery.schemas.mastery_event import GENERAL_SKILL

PARAMETERS = ("prior", "learn", "guess", "slip")
FALSE_NAMES = 0.01
LEAST_GAP = 0.03
_LEAST_MOVE = 0.02
_SURE_MOVE = 2.5  # standard errors: 5% over four parameters
_LEAST_SHARE_ALONE = 0.25
_STEP = 1e-7
_SINGULAR = 1e-8


class _Difference(NamedTuple):
    chance: float
    statistic: float
    earlier: int
    later: int
    moves: Floats  # of each parameter, in standard errors


def skill_changes(
    responses: Sequence[pd.DataFrame], names: list[str], q_matrix: QMatrix, threshold: float
) -> tuple[int, list[SkillDrift]]:
    """Return how many skills had students enough to be tested, and those that drifted."""
    own = _own_questions(responses, q_matrix)
    responses = [each[each["question"].isin(own)] for each in responses]
    fits = [fit_skills(each, own, threshold=threshold) for each in responses]
    by_skill = [PracticeBySkill(each, own) for each in responses]
    tested, found = 0, []
    for skill in fits[0]:
        practice = {
            period: each
            for period, each in enumerate(period[skill] for period in by_skill)
            if len(pd.unique(each.student)) >= FEWEST_STUDENTS
        }
        if len(practice) > 1:
            tested += 1
            rates = {n: np.array(attrgetter(*PARAMETERS)(fits[n][skill])) for n in practice}
            found += _drift_of(skill, practice, rates, names)
    drifted = [
        replace(each, p_value=float(f"{each.p_value * tested:.3g}"))
        for each in found
        if each.p_value * tested < FALSE_NAMES
    ]
    return tested, sorted(drifted, key=lambda each: -each.gap)


def _own_questions(responses: Sequence[pd.DataFrame], q_matrix: QMatrix) -> QMatrix:
    """Judge a skill by the questions that need it alone, if it has enough of them.

    Otherwise it would take the blame for any skill with which it shares a question.
    """
    counts = pd.concat([each["question"].value_counts() for each in responses])
    totals = counts.groupby(level=0, observed=True).sum().to_dict()
    rows = {str(name): tuple(q_matrix.get(str(name)) or (GENERAL_SKILL,)) for name in totals}
    spare: dict[str, float] = defaultdict(float)
    for question, skills in rows.items():
        for skill in skills:
            spare[skill] += totals[question] * ((len(skills) == 1) - _LEAST_SHARE_ALONE)
    own = {
        question: [skill for skill in skills if len(skills) == 1 or spare[skill] < 0]
        for question, skills in rows.items()
    }
    return {question: skills for question, skills in own.items() if skills}


def _drift_of(
    skill: str, practice: dict[int, Practice], rates: dict[int, Floats], names: list[str]
) -> list[SkillDrift]:
    """Describe the surest difference that is large enough to matter, if there is one."""
    sizes = [len(each.correct) for each in practice.values()]
    pulls = _pulls(practice, np.average(list(rates.values()), axis=0, weights=sizes))
    differences = [_difference(pulls, *pair) for pair in combinations(practice, 2)]
    for chance, _, earlier, later, moves in sorted(differences, key=lambda d: (d[0], -d[1])):
        if chance * len(differences) >= FALSE_NAMES:
            break
        gaps = [
            _forecasts(practice[n], rates[later]) - _forecasts(practice[n], rates[earlier])
            for n in (earlier, later)
        ]
        if (gap := float(np.abs(np.concatenate(gaps)).mean())) < LEAST_GAP:
            continue
        moved = rates[later] - rates[earlier]
        sure = np.where(np.abs(moved) >= _LEAST_MOVE, moves * np.sign(moved), 0)
        periods = range(len(names))
        drift = SkillDrift(
            skill=skill,
            earlier=names[earlier],
            later=names[later],
            changed=[PARAMETERS[n] for n in np.argsort(-sure) if sure[n] >= _SURE_MOVE],
            parameters={
                name: [rounded(rates[n][column]) if n in rates else None for n in periods]
                for column, name in enumerate(PARAMETERS)
            },
            share_right=[
                rounded(practice[n].correct.mean()) if n in practice else None for n in periods
            ],
            gap=rounded(gap) or 0,
            p_value=chance * len(differences),
        )
        return [drift]
    return []


def _pulls(practice: dict[int, Practice], rates: Floats) -> dict[int, Floats]:
    """For each student, the step of Gauss and Newton that their responses ask of the parameters.

    A student weighs as the root of their responses, so that a few long histories cannot decide.
    """
    scores, information = {}, np.zeros((len(rates), len(rates)))
    for period, each in practice.items():
        starts = np.flatnonzero(np.diff(each.student, prepend=-1))
        lengths = np.diff(starts, append=len(each.student))
        chance = _forecasts(each, rates)
        nudged = [_forecasts(each, rates + step) for step in _STEP * np.eye(len(rates))]
        slopes = (np.array(nudged) - chance) / _STEP
        weighted = slopes / (chance * (1 - chance) * np.repeat(np.sqrt(lengths), lengths))
        scores[period] = np.add.reduceat(weighted * (each.correct - chance), starts, axis=1)
        information += weighted @ slopes.T
    inverse = np.linalg.pinv(information, rtol=_SINGULAR, hermitian=True)
    return {period: inverse @ each for period, each in scores.items()}


def _difference(pulls: dict[int, Floats], earlier: int, later: int) -> _Difference:
    """Hotelling's test that two periods' students pull alike."""
    one, other = pulls[earlier], pulls[later]
    students = one.shape[1] + other.shape[1]
    centred = np.hstack([each - each.mean(axis=1, keepdims=True) for each in (one, other)])
    spread = centred @ centred.T / (students - 2) * (1 / one.shape[1] + 1 / other.shape[1])
    errors = np.sqrt(spread.diagonal()).clip(min=np.finfo(float).eps)
    moves = (other.mean(axis=1) - one.mean(axis=1)) / errors
    inverse = np.linalg.pinv(spread / np.outer(errors, errors), rtol=_SINGULAR, hermitian=True)
    statistic, free = max(float(moves @ inverse @ moves), 0), students - len(moves) - 1
    chance = fdtrc(len(moves), free, statistic * free / (len(moves) * (students - 2)))
    return _Difference(float(chance), statistic, earlier, later, moves)


def _forecasts(practice: Practice, rates: Floats) -> Floats:
    forecasts = np.empty(len(practice.correct))
    _trace(practice, rates, forecasts)
    return forecasts


@in_place
def _trace(practice: Practice, rates: Floats, forecasts: Floats) -> None:
    prior, learn, guess, slip, odds = rates[0], rates[1], rates[2], rates[3], 0.0
    for row in range(len(forecasts)):
        if row == 0 or practice.student[row] != practice.student[row - 1]:
            odds = odds_of(prior, 1 - prior)
        forecasts[row] = bkt_forecast(odds, guess, slip)
        odds = bkt_step(odds, practice.correct[row], learn, guess, slip, 0.0)
