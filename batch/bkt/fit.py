"""Fitting every skill. Each has a thread to itself, so the result is the same on any machine."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from mastery.batch.bkt.bounds import FORGET, bound
from mastery.batch.bkt.em import TYPICAL, Floats, Plan, log_likelihood, run_em
from mastery.batch.bkt.sequences import Practice, PracticeBySkill, grow_tree
from mastery.batch.bkt.variant import PARAMETERS, PLAIN, Fixed, Variant, fixed_for
from mastery.batch.q_matrix import QMatrix
from mastery.batch.threads import in_threads
from mastery.models.model import Rates, Skill
from mastery.models.training_record import Evidence, Flag

_FEW_STUDENTS = 10
_FEW_OF_AN_OUTCOME = 10
_DIGITS = 6
_HIGHEST_START = (0.85, 0.5, 0.45, 0.45, 0.1)


@dataclass(frozen=True)
class Method:
    """How skills are fitted. `restarts` are random starts, tried after the fixed one."""

    variant: Variant = PLAIN
    threshold: float = 0.95
    fixed: Fixed = field(default_factory=dict)
    restarts: int = 0
    seed: int = 0


class Fit(NamedTuple):
    """A skill's parameters, and what they rest on."""

    skill: Skill
    evidence: Evidence


def fit_skills(
    responses: pd.DataFrame,
    q_matrix: QMatrix,
    *,
    variant: Variant = PLAIN,
    threshold: float = 0.95,
) -> dict[str, Skill]:
    """Fit BKT to each skill, within bounds that suit the mastery threshold.

    `responses` has the columns student, question and correct, grouped by student and in order.
    """
    fits = fit_by_em(responses, q_matrix, Method(variant, threshold))
    return {name: fit.skill for name, fit in fits.items()}


def fit_by_em(responses: pd.DataFrame, q_matrix: QMatrix, method: Method) -> dict[str, Fit]:
    """Fit each skill, and report on each."""
    practice = PracticeBySkill(responses, q_matrix)
    sizes = practice.sizes()

    def fit(name: str) -> Fit:
        return _fit_skill(practice[name], practice.questions, fixed_for(name, method.fixed), method)

    largest_first = sorted(sizes, key=lambda name: -sizes[name])
    fits = dict(zip(largest_first, in_threads(fit, largest_first), strict=True))
    return {name: fits[name] for name in sizes}


def evidence_of(practice: Practice, *flags: Flag) -> Evidence:
    """Count a skill's responses, and flag it if they are too few or too alike to fit."""
    responses, right = len(practice.correct), int(np.count_nonzero(practice.correct))
    changes = np.count_nonzero(practice.student[1:] != practice.student[:-1])
    students = int(changes) + (responses > 0)
    if students < _FEW_STUDENTS or min(right, responses - right) < _FEW_OF_AN_OUTCOME:
        flags = ("thin", *flags)
    return Evidence(students=students, responses=responses, flags=flags)


def _fit_skill(
    practice: Practice, questions: list[str], fixed: dict[str, float], method: Method
) -> Fit:
    variant = method.variant
    held = fixed if variant.forgetting else {"forget": 0.0} | fixed
    free = np.array([name not in held for name in PARAMETERS])
    learn, guess = variant.learn_by_question, variant.guess_by_question
    plan = Plan(free, np.array([False, learn, guess, guess, learn]), float(method.threshold))

    starts = np.array([TYPICAL])
    if method.restarts:
        random = np.random.default_rng(method.seed)
        starts = np.vstack([starts, random.random((method.restarts, len(free))) * _HIGHEST_START])
    starts[:, ~free] = [held[name] for name in PARAMETERS if name in held]
    tables = list(starts[:, None])
    tree = grow_tree(practice)
    settled = []
    for table in tables:
        bound(table[0], free, plan.threshold)
        settled.append(run_em(tree, table, plan))
    best = int(np.argmax([log_likelihood(tree, t) for t in tables])) if method.restarts else 0
    table, converged = tables[best], settled[best]

    names = []
    if variant.by_question:
        codes, rows = np.unique(practice.question, return_inverse=True)
        names = [questions[code] for code in codes.tolist()]
        table = table.repeat(len(names) + 1, axis=0)
        converged = run_em(grow_tree(practice, rows.astype(np.int32) + 1), table, plan)
    evidence = evidence_of(practice) if converged else evidence_of(practice, "unconverged")
    return Fit(as_skill(np.where(free, table.round(_DIGITS), table), names), evidence)


def as_skill(table: Floats, questions: list[str]) -> Skill:
    """Turn a table of parameters into a skill, which lists only the rates that differ."""
    own, *others = table.tolist()
    by_question = {}
    for question, row in sorted(zip(questions, others, strict=True)):
        if differing := {PARAMETERS[i]: row[i] for i in range(1, len(own)) if row[i] != own[i]}:
            by_question[question] = Rates(**differing)
    return Skill(**dict(zip(PARAMETERS, own, strict=True)), by_question=by_question)


def as_table(skill: Skill) -> Floats:
    """Return a skill's table: its own row, and one for each question that it lists."""
    return np.array([(skill.prior, *skill.rates(name)) for name in ("", *skill.by_question)], float)


def with_values(skill: Skill, values: dict[str, float]) -> Skill:
    """Set these parameters, on every question of the skill."""
    table = as_table(skill)
    table[:, [PARAMETERS.index(name) for name in values]] = list(values.values())
    return as_skill(table, list(skill.by_question))


def within_bounds(skill: Skill, threshold: float, fixed: Collection[str] = ()) -> Skill:
    """Move parameters that were fitted elsewhere inside the bounds."""
    table = as_table(skill)
    free = np.array([name not in fixed for name in PARAMETERS])
    free[FORGET] &= table[:, FORGET].any()
    for row in table:
        bound(row, free, threshold)
    return as_skill(table, list(skill.by_question))
