"""The three student models. Each has a step, which takes one response, and a forecast."""

from mastery.models.compiled import in_place

# At a certainty of exactly 1, no run of wrong answers could take mastery away.
_HIGHEST_ODDS = 1e9 - 1


@in_place
def ema_step(ema: float, right: bool, weight: float) -> float:
    """Exponential moving average: m <- weight * m + (1 - weight) * response, from 0."""
    return weight * ema + (1 - weight) * right


@in_place
def streak_step(streak: int, right: bool) -> int:
    """N-CCR counts consecutive correct responses; a skill is mastered from N of them."""
    return streak + 1 if right else 0


@in_place
def odds_of(known: float, unknown: float) -> float:
    """BKT's state is the odds of knowing, which keep their precision near both 0 and 1."""
    return _HIGHEST_ODDS if known >= unknown * _HIGHEST_ODDS else known / unknown


@in_place
def probability(odds: float) -> float:
    """P(known)."""
    return odds / (1 + odds)


@in_place
def bkt_step(
    odds: float, right: bool, learn: float, guess: float, slip: float, forget: float
) -> float:
    """Bayesian knowledge tracing (Corbett and Anderson, 1995), with forgetting.

    P(known | response) is proportional to P(known) * (1 - slip if right, else slip), and then
    P(known) <- P(known | response) * (1 - forget) + P(unknown | response) * learn.
    """
    known = odds * (1 - slip if right else slip)
    unknown = guess if right else 1 - guess
    return odds_of(known * (1 - forget) + unknown * learn, known * forget + unknown * (1 - learn))


@in_place
def bkt_forecast(odds: float, guess: float, slip: float) -> float:
    """P(right) = P(known) * (1 - slip) + P(unknown) * guess."""
    return (odds * (1 - slip) + guess) / (1 + odds)
