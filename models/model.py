"""A model: a course's Q-matrix with its parameters and policy, and the file that holds it."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec
from msgspec import Meta, Struct, field

from mastery.models.forecast import Forecast
from mastery.models.training_record import Training
from mastery.schemas import limits
from mastery.schemas.errors import InputError
from mastery.schemas.files import whole_file
from mastery.schemas.submission import DEFAULT_COURSE

FORMAT = "mastery-model"
FORMAT_VERSION = 1

Rule = Literal["every", "first", "average"]
Verdict = Literal["bkt", "ema", "nccr"]
Probability = Annotated[float, Meta(ge=0, le=1)]
Name = Annotated[str, Meta(min_length=1, max_length=limits.ID_CHARACTERS)]
SkillNames = Annotated[tuple[Name, ...], Meta(min_length=1, max_length=limits.SKILLS_ON_A_QUESTION)]

_USUAL_THRESHOLDS = {"bkt": 0.95, "ema": 0.8, "nccr": 1.0}


class Rates(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """BKT's rates on one question, where they differ from its skill's."""

    learn: Probability | None = None
    guess: Probability | None = None
    slip: Probability | None = None
    forget: Probability | None = None


class Skill(Struct, frozen=True, kw_only=True):
    """BKT's parameters for one skill. The defaults serve any skill that a model does not list."""

    prior: Probability = 0.3
    learn: Probability = 0.2
    guess: Probability = 0.2
    slip: Probability = 0.1
    forget: Probability = 0.0
    by_question: dict[str, Rates] = field(default_factory=dict)

    def rates(self, question: str) -> tuple[float, float, float, float]:
        """Return learn, guess, slip and forget on this question."""
        own = self.by_question.get(question)
        if own is None:
            return self.learn, self.guess, self.slip, self.forget
        return (
            self.learn if own.learn is None else own.learn,
            self.guess if own.guess is None else own.guess,
            self.slip if own.slip is None else own.slip,
            self.forget if own.forget is None else own.forget,
        )


class Policy(Struct, frozen=True, kw_only=True):
    """What a school means by mastery. None of it is ever fitted."""

    rule: Rule = "every"
    pass_mark: Annotated[float, Meta(gt=0, le=1)] = 1.0
    verdict: Verdict = "bkt"
    threshold: Annotated[float, Meta(gt=0, lt=1)] | None = None
    ema_weight: Annotated[float, Meta(ge=0, lt=1)] = 0.7
    nccr_streak: Annotated[int, Meta(ge=1, le=limits.LARGEST_COUNT)] = 3

    @property
    def mastery_at(self) -> float:
        """The verdict's threshold: 0.95 for BKT and 0.8 for EMA, unless one is given."""
        return self.threshold or _USUAL_THRESHOLDS[self.verdict]


class Model(Struct, frozen=True, kw_only=True):
    """A course's Q-matrix and parameters. `Model()` is what a course has before any training."""

    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    course: Name = DEFAULT_COURSE
    policy: Policy = field(default_factory=Policy)
    skills: dict[Name, Skill] = field(default_factory=dict)
    q_matrix: dict[Name, SkillNames] = field(default_factory=dict)
    medians: dict[Name, Probability] = field(default_factory=dict)
    course_median: Probability = 0.5
    forecast: Forecast | None = None
    training: Training | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model file."""
        try:
            return cls.from_bytes(Path(path).read_bytes())
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. It holds no student ids."""
        with whole_file(path) as draft:
            draft.write_bytes(self.checked().to_bytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read a model file's contents, or say what is wrong with them."""
        data = data.removeprefix(b"\xef\xbb\xbf")
        try:
            heading = msgspec.json.decode(data, type=_Heading)
            if heading.format != FORMAT:
                raise InputError(f'not a model file: its "format" is not "{FORMAT}"')
            if heading.format_version > FORMAT_VERSION:
                raise InputError(
                    f"the model has format version {heading.format_version}, and this release "
                    f"reads up to {FORMAT_VERSION}: upgrade mastery-tracker"
                )
            model = msgspec.json.decode(data, type=cls)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"not a valid model file: {error}") from None
        model._check_threshold()
        model._check_skills()
        return model

    def to_bytes(self) -> bytes:
        """Return the model file's contents."""
        return msgspec.json.encode(self, enc_hook=lambda number: number.item()) + b"\n"

    def checked(self) -> Self:
        """Return a copy that has passed every check that a file must pass."""
        return self.from_bytes(self.to_bytes())

    def _check_threshold(self) -> None:
        policy, prior = self.policy, Skill().prior
        if policy.verdict == "bkt" and policy.mastery_at <= prior:
            raise InputError(
                f"threshold: expected more than {prior} for the bkt verdict, got "
                f"{policy.mastery_at}; a skill that the model does not list starts at {prior}, "
                "and would need no right answer"
            )

    def _check_skills(self) -> None:
        for name, skill in self.skills.items():
            for question in ("", *skill.by_question):
                _, guess, slip, _ = skill.rates(question)
                if guess + slip >= 1:
                    raise InputError(
                        f"skill {name!r}: guess {guess} and slip {slip} add up to 1 or more, "
                        "so a wrong answer would count toward mastery"
                    )
        for question, skills in self.q_matrix.items():
            if len(skills) > 1 and len(set(skills)) < len(skills):
                raise InputError(f"question {question!r} lists a skill twice")


class _Heading(Struct):
    format: str = ""
    format_version: Annotated[int, Meta(ge=1)] = 1
