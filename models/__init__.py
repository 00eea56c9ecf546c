"""Student models, the model file and the tracker."""

from typing import TYPE_CHECKING, Any

from mastery.models.model import Model, Policy, Skill

if TYPE_CHECKING:
    from mastery.models.tracker import Tracker

__all__ = ["Model", "Policy", "Skill", "Tracker"]


def __getattr__(name: str) -> Any:
    # Reading or publishing a model file should not wait for numba.
    if name == "Tracker":
        from mastery.models.tracker import Tracker

        return Tracker
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
