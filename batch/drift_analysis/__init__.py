"""Whether a model trained in one period still fits another, and what changed if not."""

from mastery.batch.drift_analysis.analysis import drift
from mastery.batch.drift_analysis.periods import TooFewPeriodsError

__all__ = ["TooFewPeriodsError", "drift"]
