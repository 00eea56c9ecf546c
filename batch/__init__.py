"""Q-matrix learning, fitting, evaluation, drift and simulation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mastery.batch.drift_analysis import drift
    from mastery.batch.evaluation.comparing import compare
    from mastery.batch.evaluation.evaluating import evaluate
    from mastery.batch.simulation import simulate
    from mastery.batch.training import train

__all__ = ["compare", "drift", "evaluate", "simulate", "train"]

# Each loads on first use, so that simulating a log does not import the training stack.
_MODULES = {
    "compare": "evaluation.comparing",
    "drift": "drift_analysis",
    "evaluate": "evaluation.evaluating",
    "simulate": "simulation",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
