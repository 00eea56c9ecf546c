"""What a drift analysis found. It holds no student ids, and survives a round trip through JSON.

A list of figures "by period" is in the order of `DriftReport.periods`.
"""

from typing import Literal

from msgspec import Struct

StudentModel = Literal["bkt", "bkt-forgetting", "ema", "nccr", "forecast"]
Division = Literal["year", "period", "split"]


class Period(Struct, frozen=True, kw_only=True):
    """A period's size, and how much of it was scored. One that is not `sampled` was used whole."""

    name: str
    students: int
    submissions: int
    sampled: bool
    scored_students: int
    scored_responses: int
    share_right: float


class Cell(Struct, frozen=True, kw_only=True):
    """One entry of a train-by-test table, with AUC's 95% interval.

    There is no AUC if all the responses were alike.
    """

    model: StudentModel
    trained_on: str
    tested_on: str
    auc: float | None
    low: float | None
    high: float | None
    log_loss: float


class Average(Struct, frozen=True, kw_only=True):
    """The mean AUC of a period's model on the other periods, and of their models on it."""

    model: StudentModel
    period: str
    as_training: float | None
    as_testing: float | None


class Pair(Struct, frozen=True, kw_only=True):
    """What is lost by using the other period's model, as a mean of the two directions.

    `log_loss_rise`, `p_value` and `drifted` are BKT's. `p_value` allows for the number of pairs.
    """

    earlier: str
    later: str
    auc_loss: dict[StudentModel, float | None]
    log_loss_rise: float
    p_value: float
    drifted: bool


class SkillDrift(Struct, frozen=True, kw_only=True):
    """A skill that drifted, between the two periods in which it differs most surely.

    `parameters` gives prior, learn, guess and slip by period. `changed` names those that clearly
    moved, surest first, or else the one that explains most. `gap` is the mean distance between the
    two periods' forecasts, and `questions` are the skill's most answered.
    """

    skill: str
    earlier: str
    later: str
    questions: list[str]
    changed: list[str]
    parameters: dict[str, list[float | None]]
    share_right: list[float | None]
    gap: float
    p_value: float


class QuestionDrift(Struct, frozen=True, kw_only=True):
    """A question that got harder (`change` below 0) or easier, by students' first responses."""

    question: str
    earlier: str
    later: str
    share_right: list[float | None]
    change: float
    p_value: float


class MixShift(Struct, frozen=True, kw_only=True):
    """How the questions that students met differ between two periods in a row.

    `moved` is the share of the work that would have to go to other questions to make the two
    alike, and `by_chance` is the same with the students dealt at random. `new` and `retired` are
    the shares on questions that the other period never had. `rose` and `fell` give the questions
    that moved most, with the share of students who met them in each period.
    """

    earlier: str
    later: str
    moved: float
    by_chance: float
    changed: bool
    new: float
    retired: float
    rose: dict[str, tuple[float, float]]
    fell: dict[str, tuple[float, float]]


class QMatrixShift(Struct, frozen=True, kw_only=True):
    """The share of cells in which learned Q-matrices differ, once their skills are matched.

    `between` is for fits to two periods in a row, and `within` for two refits of one of them.
    """

    earlier: str
    later: str
    skills: int
    questions: int
    between: float
    within: float
    changed: bool


class Protocol(Struct, frozen=True, kw_only=True):
    """How the analysis was run. `domain` is `expert`, `model`, `tags` or, if learned, `dina`."""

    periods_by: Division
    rule: str
    domain: str
    samples: int
    sample_size: int
    unit: Literal["assignment", "student"]
    folds: int
    common_questions: bool
    light: bool
    seed: int


class DriftReport(Struct, frozen=True, kw_only=True):
    """`drifted` says whether any pair of periods did, and `verdict` says what to do about it.

    `retrain` says whether the latest period drifted from the one before it. `left_out` counts
    submissions by the reason. `skills` and `questions` list only those that moved, most first.
    """

    course: str
    drifted: bool
    retrain: bool
    verdict: str
    periods: list[Period]
    left_out: dict[str, int]
    table: list[Cell]
    averages: list[Average]
    pairs: list[Pair]
    skills_tested: int
    skills: list[SkillDrift]
    questions_tested: int
    questions: list[QuestionDrift]
    mix: list[MixShift]
    q_matrix: list[QMatrixShift]
    protocol: Protocol

    @property
    def models(self) -> list[StudentModel]:
        """The student models that have a table."""
        return list(dict.fromkeys(cell.model for cell in self.table))

    def rows(self, model: StudentModel) -> list[list[Cell]]:
        """One model's table: a row for each period trained on, a column for each tested on."""
        cells, width = [cell for cell in self.table if cell.model == model], len(self.periods)
        return [cells[start : start + width] for start in range(0, len(cells), width)]
