"""Student models, the model file and the tracker."""

from typing import TYPE_CHECKING

from mastery.models.model import Model, Policy, Skill
from mastery.schemas.lazy import lazy_names

if TYPE_CHECKING:
    from mastery.models.tracker import Tracker

__all__ = ["Model", "Policy", "Skill", "Tracker"]

# Reading or publishing a model file should not wait for numba.
__getattr__ = lazy_names(__name__, Tracker="tracker")
