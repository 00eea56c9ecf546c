"""Whether BKT's parameters give verdicts that make sense."""

from mastery.models.kernels import student_models
from mastery.models.model import Model, Policy, Skill
from mastery.schemas.errors import InputError

_FAULTS_SHOWN = 10


def bkt_threshold(policy: Policy) -> float:
    """Return the P(known) that fits must suit: the usual one, if BKT does not give the verdict."""
    return (policy if policy.verdict == "bkt" else Policy()).mastery_at


def verdict_fault(skill: Skill, threshold: float) -> str | None:
    """Say what is wrong with a skill's verdicts, or return None if they make sense.

    They do if, on any mix of questions, wrong answers alone never give mastery, enough right
    answers always do, and enough wrong answers take it away. As functions of P(known), the step
    after a wrong answer is convex and the step after a right one concave. So it is enough that,
    from the threshold, each leads away from it.
    """
    if skill.prior >= threshold:
        return f"it is mastered before any answer (prior {skill.prior:.4g})"
    # The tracker's own step, left uncompiled for these few calls.
    step = student_models.bkt_step.py_func  # type: ignore[attr-defined]
    odds = threshold / (1 - threshold)
    for question in ("", *skill.by_question):
        learn, guess, slip, forget = skill.rates(question)
        where = f" to question {question!r}" if question else ""
        if guess + slip >= 1:
            return f"wrong answers{where} count for it (guess {guess:.4g}, slip {slip:.4g})"
        if learn >= threshold or step(odds, False, learn, guess, slip, forget) >= odds:
            return f"wrong answers{where} give mastery or never take it away (learn {learn:.4g})"
        if learn == 0:
            return f"right answers{where} cannot undo a long run of wrong ones (learn 0)"
        if step(odds, True, learn, guess, slip, forget) <= odds:
            return f"right answers{where} never reach {threshold} (forget {forget:.4g})"
    return None


def check_verdicts(model: Model) -> None:
    """Refuse a model in which any skill's verdicts make no sense, and name those skills."""
    threshold = bkt_threshold(model.policy)
    faults = [
        f"skill {name!r}: {fault}"
        for name, skill in model.skills.items()
        if (fault := verdict_fault(skill, threshold))
    ]
    if faults:
        unshown = len(faults) - _FAULTS_SHOWN
        lines = faults[:_FAULTS_SHOWN] + [f"and {unshown} more"] * (unshown > 0)
        raise InputError("\n  ".join(["these parameters would give senseless verdicts", *lines]))
