"""What a model file says of its training. It has no student ids, and nothing of the machine."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from mastery.schemas.drift_report import DriftReport

Flag = Literal["thin", "unconverged", "bounded", "kept", "pooled"]


class Evidence(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one skill's parameters rest on, and for a learned skill, its most typical questions."""

    students: int
    responses: int
    flags: tuple[Flag, ...] = ()
    typical_questions: tuple[str, ...] = ()


class Figures(Struct, frozen=True, kw_only=True):
    """How well one way of forecasting did. There is no AUC if all responses were alike."""

    auc: float | None
    log_loss: float
    rmse: float
    calibration_error: float


class HeldOut(Struct, frozen=True, kw_only=True):
    """Figures on students whom a trial fit did not see. The variants are BKT's."""

    students: int
    responses: int
    forecast: Figures
    variants: dict[str, Figures]
    baselines: dict[str, Figures]
    beats_single_skill: bool


class Change(Struct, frozen=True):
    """A question whose skills are no longer those that the expert gave it."""

    question: str
    added: tuple[str, ...]
    removed: tuple[str, ...]


class FixedValue(Struct, frozen=True, omit_defaults=True):
    """A parameter of BKT that was held still, for one skill or for all."""

    parameter: str
    value: float
    skill: str | None = None


class Options(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What was asked for, and so stands when the model is trained again. None left it open."""

    domain: str | None = None
    skills: int | None = None
    variant: str | None = None
    fixed: tuple[FixedValue, ...] = ()


class Extent(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How far the data went: its latest time, and rounded counts of submissions that had none."""

    until: datetime | None = None
    untimed: bytes = b""


class Training(Struct, frozen=True, kw_only=True):
    """How a model was made. `domain` is `tags` if the log's own tags gave the Q-matrix."""

    students: int
    responses: int
    domain: str
    variant: str
    fitter: str
    seed: int
    skills: dict[str, Evidence]
    options: Options = field(default_factory=Options)
    held_out: HeldOut | None = None
    bic: dict[int, float] = field(default_factory=dict)
    changes: tuple[Change, ...] = ()
    extent: Extent | None = None
    drift: DriftReport | None = None

    @property
    def figures(self) -> Figures | None:
        """The held-out figures of `expected`, unless the log was too small to hold any out."""
        return self.held_out.forecast if self.held_out else None
