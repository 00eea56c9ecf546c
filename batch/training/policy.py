"""The policy that a new model gets, from the options given and the previous model."""

from typing import Any

import msgspec
from msgspec.structs import asdict

from mastery.models.model import Policy
from mastery.schemas.errors import InputError

_ALLOWED = {
    "rule": "average, every or first",
    "pass_mark": "a share above 0, up to 1",
    "verdict": "bkt, ema or nccr",
    "threshold": "a number between 0 and 1",
    "ema_weight": "a number from 0 to below 1",
    "nccr_streak": "a whole number from 1",
}


def amended(policy: Policy, **options: Any) -> Policy:
    """Apply the options that are not None, and refuse any that is wrong or would do nothing."""
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        try:
            plain = value.item() if hasattr(value, "item") else value
            given[name] = getattr(msgspec.convert({name: plain}, Policy), name)
        except msgspec.ValidationError:
            raise InputError(f"{name}: expected {_ALLOWED[name]}, got {value!r}") from None
    if given.get("verdict", policy.verdict) != policy.verdict:
        given.setdefault("threshold", None)
    if "pass_mark" in given and policy.rule == "average":
        given.setdefault("rule", "every")
    policy = Policy(**asdict(policy) | given)
    if policy.verdict == "nccr" and policy.threshold is not None:
        raise InputError("threshold: the nccr verdict has none; its length is nccr_streak")
    if policy.rule == "average" and "pass_mark" in given:
        raise InputError("pass_mark: the average rule has none; it uses each question's median")
    return policy
