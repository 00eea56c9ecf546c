"""Which skills drifted, and in which of BKT's parameters.

Each student's responses pull the four parameters some way. If nothing has changed, two periods'
students pull alike on average, whether or not BKT describes them well.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace
from scipy.special import fdtrc

from mastery.batch.bkt import fit_skills
from mastery.batch.bkt.sequences import Practice, PracticeBySkill
from mastery.batch.drift_analysis.cohorts import FEWEST_STUDENTS
from mastery.batch.drift_analysis.estimates import Floats
from mastery.batch.drift_analysis.losses import rounded
from mastery.batch.q_matrix import QMatrix
from mastery.models.compiled import in_place
from mastery.models.kernels.student_models import bkt_forecast, bkt_step, odds_of
from mastery.schemas.drift_report import SkillDrift
from mastery.schemas.mastery_event import GENERAL_SKILL

PARAMETERS = ("prior", "learn", "guess", "slip")
FALSE_NAMES = 0.01
LEAST_GAP = 0.03
_LEAST_MOVE = 0.02
_SURE_MOVE = 2.5  # standard errors: 5% over four parameters
_QUESTIONS_NAMED = 3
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
    """Return how many skills had students enough to be tested, and those that drifted.

    The skill that moved most answers for all its questions. The rest are tested again without
    those, or they would take the blame for any skill with which they share a question.
    """
    # Every period then has every skill, if only with no responses.
    asked = pd.concat([each["question"].value_counts() for each in responses])
    asked = asked.groupby(level=0).sum().sort_values(ascending=False, kind="stable")
    q_matrix = {name: q_matrix.get(name) or (GENERAL_SKILL,) for name in asked.index[asked > 0]}
    by_skill = [PracticeBySkill(each, q_matrix) for each in responses]
    skills = by_skill[0].sizes()
    explained: set[str] = set()

    def practised(skill: str) -> dict[int, Practice]:
        found = {n: _without(each, skill, explained) for n, each in enumerate(by_skill)}
        enough = {n: p for n, p in found.items() if len(pd.unique(p.student)) >= FEWEST_STUDENTS}
        return enough if len(enough) > 1 else {}

    def suspected(candidates: Iterable[str]) -> list[SkillDrift]:
        found = (_drift_of(name, practised(name), names, threshold, tested) for name in candidates)
        return [each for each in found if each]

    tested = sum(bool(practised(skill)) for skill in skills)
    drifted, suspects = [], suspected(skills)
    while suspects:
        worst = max(suspects, key=lambda each: each.gap)
        suspects.remove(worst)
        own = [question for question, needs in q_matrix.items() if worst.skill in needs]
        drifted.append(replace(worst, questions=own[:_QUESTIONS_NAMED]))
        explained.update(own)
        sharing = {skill for question in own for skill in q_matrix[question]}
        again = suspected(each.skill for each in suspects if each.skill in sharing)
        suspects = [each for each in suspects if each.skill not in sharing] + again
    return tested, sorted(drifted, key=lambda each: -each.gap)


def _without(period: PracticeBySkill, skill: str, questions: set[str]) -> Practice:
    practice = period[skill]
    codes = [code for code in pd.unique(practice.question) if period.questions[code] in questions]
    kept = ~np.isin(practice.question, codes)
    return Practice(practice.student[kept], practice.question[kept], practice.correct[kept])


def _drift_of(
    skill: str, practice: dict[int, Practice], names: list[str], threshold: float, skills: int
) -> SkillDrift | None:
    """Describe the surest difference that is large enough to matter, if there is one."""
    if not practice:
        return None
    rates = {period: _fitted(each, threshold) for period, each in practice.items()}
    sizes = [len(each.correct) for each in practice.values()]
    pulls = _pulls(practice, np.average(list(rates.values()), axis=0, weights=sizes))
    differences = [_difference(pulls, *pair) for pair in combinations(practice, 2)]
    tests, periods = skills * len(differences), range(len(names))
    for chance, _, earlier, later, moves in sorted(differences, key=_surest_first):
        both, before, after = [practice[earlier], practice[later]], rates[earlier], rates[later]
        if chance * tests >= FALSE_NAMES or (gap := _gap(both, before, after)) < LEAST_GAP:
            continue
        return SkillDrift(
            skill=skill,
            earlier=names[earlier],
            later=names[later],
            questions=[],
            changed=_changed(both, before, after, moves),
            parameters={
                name: [rounded(rates[n][column]) if n in rates else None for n in periods]
                for column, name in enumerate(PARAMETERS)
            },
            share_right=[
                rounded(practice[n].correct.mean()) if n in practice else None for n in periods
            ],
            gap=rounded(gap) or 0,
            p_value=float(f"{chance * tests:.3g}"),
        )
    return None


def _surest_first(difference: _Difference) -> tuple[float, float]:
    return difference.chance, -difference.statistic


def _fitted(practice: Practice, threshold: float) -> Floats:
    (skill,) = fit_skills(pd.DataFrame(practice._asdict()), {}, threshold=threshold).values()
    return np.array(attrgetter(*PARAMETERS)(skill))


def _gap(both: list[Practice], one: Floats, other: Floats) -> float:
    gaps = [_forecasts(each, one) - _forecasts(each, other) for each in both]
    return float(np.abs(np.concatenate(gaps)).mean())


def _changed(both: list[Practice], before: Floats, after: Floats, moves: Floats) -> list[str]:
    """Name the parameters that surely moved, or else the one that does most to close the gap."""
    sure = np.where(np.abs(after - before) >= _LEAST_MOVE, moves * np.sign(after - before), 0)
    if sure.max() >= _SURE_MOVE:
        return [PARAMETERS[n] for n in np.argsort(-sure) if sure[n] >= _SURE_MOVE]
    alone = np.where(np.eye(len(PARAMETERS)), after, before)
    return [PARAMETERS[int(np.argmin([_gap(both, rates, after) for rates in alone]))]]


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
    """Forecast each response by plain BKT. `rates` are in the order of `PARAMETERS`."""
    prior, learn, guess, slip, odds = rates[0], rates[1], rates[2], rates[3], 0.0
    for row in range(len(forecasts)):
        if row == 0 or practice.student[row] != practice.student[row - 1]:
            odds = odds_of(prior, 1 - prior)
        forecasts[row] = bkt_forecast(odds, guess, slip)
        odds = bkt_step(odds, practice.correct[row], learn, guess, slip, 0.0)
