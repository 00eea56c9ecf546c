"""Which of BKT's parameters are fitted, and which of them differ by question."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Self

from mastery.schemas.errors import InputError

PARAMETERS = ("prior", "learn", "guess", "slip", "forget")

# A parameter's name holds it still for every skill; a (skill, name) pair, for that skill alone.
Fixed = Mapping[str | tuple[str, str], float]

_NAMES = ("forgetting", "guess-by-question", "learn-by-question")


@dataclass(frozen=True)
class Variant:
    """pyBKT calls these three `forgets`, `multigs` and `multilearn`."""

    forgetting: bool = False
    guess_by_question: bool = False
    learn_by_question: bool = False

    @classmethod
    def named(cls, name: str) -> Self:
        """Read `plain`, or features joined by `+`, such as `forgetting+guess-by-question`."""
        parts = {part.strip() for part in name.replace(",", "+").split("+")} - {"plain"}
        if not parts <= set(_NAMES):
            raise InputError(
                f"variant: expected plain, or any of {', '.join(_NAMES)} joined by +, got {name!r}"
            )
        return cls(*(feature in parts for feature in _NAMES))

    @property
    def name(self) -> str:
        """The name that `named` reads."""
        chosen = (self.forgetting, self.guess_by_question, self.learn_by_question)
        return "+".join(name for name, on in zip(_NAMES, chosen, strict=True) if on) or "plain"

    @property
    def by_question(self) -> bool:
        """Whether any parameter differs by question."""
        return self.guess_by_question or self.learn_by_question


PLAIN = Variant()
# From the fewest parameters to the most.
VARIANTS = tuple(
    Variant(forgetting, guess, learn)
    for guess, learn, forgetting in product((False, True), repeat=3)
)


def fixed_for(skill: str, fixed: Fixed) -> dict[str, float]:
    """Return the values that are held still for one skill."""
    values = {name: fixed.get((skill, name), fixed.get(name)) for name in PARAMETERS}
    return {name: float(value) for name, value in values.items() if value is not None}


def check_fixed(fixed: Fixed, skills: Collection[str] | None = None) -> None:
    """Refuse a value that is no probability, and a name that would silently do nothing."""
    for key, value in fixed.items():
        skill, name = (None, key) if isinstance(key, str) else key
        if name not in PARAMETERS:
            raise InputError(f"fixed: expected one of {', '.join(PARAMETERS)}, got {name!r}")
        if not 0 <= value <= 1:
            raise InputError(f"fixed: {name} must be from 0 to 1, got {value}")
        if skill is not None and skills is not None and skill not in skills:
            raise InputError(f"fixed: the model has no skill named {skill!r}")
