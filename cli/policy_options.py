"""The options that say what a school means by mastery."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from mastery.models.model import Rule, Verdict


@Parameter(name="*", group="Policy")
@dataclass(frozen=True, kw_only=True)
class PolicyOptions:
    """A model's policy, none of which is ever fitted.

    Parameters
    ----------
    rule
        How attempts become responses. Otherwise average for a log with partial scores, else every.
    pass_mark
        The share of the marks that makes an attempt right, under every and first. Otherwise 1.
    verdict
        The student model that decides mastery. Otherwise bkt.
    threshold
        The value that counts as mastery. Otherwise 0.95 for bkt and 0.8 for ema.
    ema_weight
        EMA's λ, the weight of the past. Otherwise 0.7.
    nccr_streak
        N-CCR's N, the right responses needed in a row. Otherwise 3.
    """

    rule: Rule | None = None
    pass_mark: float | None = None
    verdict: Verdict | None = None
    threshold: float | None = None
    ema_weight: Annotated[float | None, Parameter(alias="--lambda")] = None
    nccr_streak: int | None = None
