"""The forecast as a model file holds it: numbers only, each list of a checked length."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

# The features are padded to WIDTH, which is also the size of the first hidden layer.
WIDTH = 64
SECOND_WIDTH = 16

# Within these, no sum in the network can overflow.
LARGEST_WEIGHT = 1e4
LARGEST_LOG_ODDS = 20.0

# kernels/features.py says what each one is.
QUESTION_FEATURES = ("question_ease", "question_first_ease", "question_evidence")
TIME_FEATURES = ("timed", "pause", "skill_pause", "question_pause", "last_pace", "pace", "sitting")
FEATURES = (
    "constant",
    *QUESTION_FEATURES,
    *TIME_FEATURES,
    "ability",
    "rights",
    "wrongs",
    "right_streak",
    "wrong_streak",
    "last_outcome",
    "last_score",
    "last_surprise",
    "surprise_before_last",
    "fast_surprise",
    "middle_surprise",
    "slow_surprise",
    "fast_outcome",
    "slow_score",
    "last_ease",
    "recent_ease",
    "on_new_skills",
    "on_repeats",
    "after_wrong",
    "after_right",
    "last_retries",
    "recent_retries",
    "last_assisted",
    "recent_assisted",
    "same_question",
    "question_run",
    "question_rights",
    "question_wrongs",
    "question_last_outcome",
    "question_last_score",
    "skills",
    "skill_ease",
    "skill_ability",
    "least_skill_ability",
    "skill_rights",
    "skill_wrongs",
    "skill_retries",
    "skill_right_streak",
    "skill_wrong_streak",
    "skill_two_right",
    "skill_three_right",
    "skill_last_outcome",
    "skill_last_surprise",
    "skill_fast_surprise",
    "skill_slow_surprise",
    "skill_fast_outcome",
    "skill_slow_score",
    "new_skill",
    "same_skill",
    "skill_run",
    "skill_steps_since",
)

Weight = Annotated[float, Meta(ge=-LARGEST_WEIGHT, le=LARGEST_WEIGHT)]
LogOdds = Annotated[float, Meta(ge=-LARGEST_LOG_ODDS, le=LARGEST_LOG_ODDS)]
PerFeature = Annotated[tuple[Weight, ...], Meta(min_length=len(FEATURES), max_length=len(FEATURES))]
PerUnit = Annotated[tuple[Weight, ...], Meta(min_length=WIDTH, max_length=WIDTH)]
_SECOND = Meta(min_length=SECOND_WIDTH, max_length=SECOND_WIDTH)


class Difficulty(Struct, frozen=True, array_like=True):
    """How much easier a question is than its skills, in log odds.

    `ease` allows for who answered it, and `first_ease` is the plain rate on first attempts.
    """

    ease: LogOdds = 0.0
    first_ease: LogOdds = 0.0
    responses: Annotated[int, Meta(ge=0, lt=2**31)] = 0


class Network(Struct, frozen=True, kw_only=True):
    """Two layers of rectified linear units, which add to the regression's log odds.

    The vector of a question, and the mean of its skills' vectors, are added to the first layer.
    """

    first: Annotated[tuple[PerFeature, ...], Meta(min_length=WIDTH, max_length=WIDTH)]
    second: Annotated[tuple[PerUnit, ...], _SECOND]
    second_biases: Annotated[tuple[Weight, ...], _SECOND]
    output: Annotated[tuple[Weight, ...], _SECOND]
    skill_vectors: dict[str, PerUnit]
    question_vectors: dict[str, PerUnit]


class Forecast(Struct, frozen=True, kw_only=True):
    """A logistic regression on the tracker's features, with a network if the log supported one.

    Each feature is first held between the `lowest` and `highest` values that training saw.
    `ease` is the log odds of a right response in any skill that is not listed.
    """

    features: tuple[str, ...] = FEATURES
    ease: LogOdds = 0.0
    skills: dict[str, LogOdds] = field(default_factory=dict)
    questions: dict[str, Difficulty] = field(default_factory=dict)
    lowest: PerFeature = (0.0,) * len(FEATURES)
    highest: PerFeature = (0.0,) * len(FEATURES)
    regression: PerFeature = (0.0,) * len(FEATURES)
    network: Network | None = None

    def __post_init__(self) -> None:
        if self.features != FEATURES:
            raise ValueError("the forecast's features are not this release's: train it again")

    @property
    def kind(self) -> Literal["network", "regression"]:
        """Which of the two it is."""
        return "network" if self.network else "regression"
