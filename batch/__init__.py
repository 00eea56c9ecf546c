"""Q-matrix learning, fitting, evaluation, drift and simulation."""

from typing import TYPE_CHECKING

from mastery.schemas.lazy import lazy_names

if TYPE_CHECKING:
    from mastery.batch.drift_analysis import drift
    from mastery.batch.evaluation.comparing import compare
    from mastery.batch.evaluation.evaluating import evaluate
    from mastery.batch.simulation import simulate
    from mastery.batch.training import train

__all__ = ["compare", "drift", "evaluate", "simulate", "train"]

# Each loads on first use, so that simulating a log does not import the training stack.
__getattr__ = lazy_names(
    __name__,
    compare="evaluation.comparing",
    drift="drift_analysis",
    evaluate="evaluation.evaluating",
    simulate="simulation",
    train="training",
)
