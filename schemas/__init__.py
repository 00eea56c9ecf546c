"""The events that go in and come out, and the readers of files that hold them."""

from mastery.schemas.erasure import CourseErasure, Erasure
from mastery.schemas.errors import InputError, MasteryError
from mastery.schemas.mastery_event import Deleted, MasteryEvent
from mastery.schemas.submission import Submission
from mastery.schemas.voiding import Voiding

__all__ = [
    "CourseErasure",
    "Deleted",
    "Erasure",
    "InputError",
    "MasteryError",
    "MasteryEvent",
    "Submission",
    "Voiding",
]
