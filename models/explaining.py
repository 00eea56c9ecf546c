"""Explanations: the responses behind a student's state in a skill, and what mastery would take."""

from datetime import UTC, datetime

import numpy as np

from mastery.models.advice import Explanation, Step
from mastery.models.kernels.layout import UNTIMED, Array
from mastery.models.model import Policy
from mastery.models.rounding import rounded_down
from mastery.models.student_copy import StudentCopy
from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError

_DIGITS = 12
_STEP_FIELDS = [
    "question",
    "time",
    "correct",
    "score",
    "attempts",
    "ema",
    "streak",
    "bkt",
    "mastered",
]


def explain(
    copy: StudentCopy, skill: str | None, most_steps: int | None = None
) -> list[Explanation]:
    """Explain one skill, which the student need not have practised, or all that they have.

    If they have over `most_steps` between them, each skill lists an equal share, its latest.
    """
    moves = copy.moves_by_skill()
    if skill is not None:
        _check_known(copy, skill)
        moves = {skill: moves.get(skill, copy.moves[:0])}
    steps = sum(map(len, moves.values()))
    if most_steps is not None and steps > most_steps:
        steps = most_steps // len(moves)
    return [explanation(copy, name, own, most_steps=steps) for name, own in moves.items()]


def _check_known(copy: StudentCopy, skill: str) -> None:
    model = copy.binding.model
    known = skill in copy.catalog.skills or skill in model.skills
    if not known and not any(skill in skills for skills in model.q_matrix.values()):
        raise InputError(f"skill: the course {shown(copy.course.name)} has no {shown(skill)}")


def explanation(copy: StudentCopy, skill: str, moves: Array, *, most_steps: int) -> Explanation:
    """Explain a skill from its moves."""
    policy, prior = copy.binding.model.policy, copy.parameters(skill).prior
    ema, streak, bkt = _scores_after(moves, prior)
    rights = copy.rights_to_mastery(skill)
    record = f"{np.count_nonzero(moves['correct'])} of {len(moves)} right"
    standing = _standing(policy, ema, streak, bkt)
    return Explanation(
        skill=skill,
        responses=len(moves),
        mastered=rights == 0,
        ema=round(ema, _DIGITS),
        streak=streak,
        nccr=streak >= policy.nccr_streak,
        bkt=round(bkt, _DIGITS),
        prior=prior,
        rights_to_mastery=rights,
        reason=f"Mastered: with {record}, {standing}."
        if rights == 0
        else f"With {record if len(moves) else 'no responses'}, {standing}, and {_need(rights)}.",
        steps=_steps(moves, max(len(moves) - most_steps, 0), prior, copy.catalog.questions.names),
    )


def _scores_after(moves: Array, prior: float) -> tuple[float, int, float]:
    if not len(moves):
        return 0.0, 0, prior
    last = moves[-1]
    return float(last["ema"]), int(last["streak"]), float(last["bkt"])


def _steps(moves: Array, start: int, prior: float, questions: list[str]) -> list[Step]:
    if start == len(moves):
        return []
    steps = []
    ema_was, streak_was, bkt_was = _scores_after(moves[:start], prior)
    listed = moves[start:][_STEP_FIELDS].tolist()
    for question, time, correct, score, attempts, ema, streak, bkt, mastered in listed:
        when = datetime.fromtimestamp(time, UTC) if time > UNTIMED else None
        after = (round(ema, _DIGITS), streak, round(bkt, _DIGITS), mastered)
        moved = (round(ema - ema_was, _DIGITS), streak - streak_was, round(bkt - bkt_was, _DIGITS))
        steps.append(Step(questions[question], when, correct, score, attempts, *after, *moved))
        ema_was, streak_was, bkt_was = ema, streak, bkt
    return steps


def _standing(policy: Policy, ema: float, streak: int, bkt: float) -> str:
    if policy.verdict == "nccr":
        return f"the streak is {streak} (mastery is {policy.nccr_streak})"
    score = bkt if policy.verdict == "bkt" else ema
    return f"{policy.verdict.upper()} is {rounded_down(score):g} (mastery is {policy.mastery_at:g})"


def _need(rights: int | None) -> str:
    if rights is None:
        return "no run of right answers would reach it under this model"
    if rights == 1:
        return "one more right answer would reach it"
    return f"{rights} more right answers in a row would reach it"
