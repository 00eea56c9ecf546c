"""What `evaluate` and `compare` return. Their JSON is these structs, field for field."""

import os

import msgspec
import pandas as pd
from msgspec import Struct, field

from mastery.batch.evaluation.scores import CalibrationBin, Scores


class Result(Struct, frozen=True, kw_only=True):
    """One way of forecasting. `k` and `settings` (λ or N) hold what each fold chose."""

    domain: str | None
    model: str
    k: list[int] = field(default_factory=list)
    settings: list[float] = field(default_factory=list)
    scores: Scores
    by_skill: dict[str, Scores]
    calibration: list[CalibrationBin]


class Curve(Struct, frozen=True):
    """Pairs of a value, of `k` or of the model's `setting`, and the RMSE with that value."""

    domain: str | None
    model: str
    against: str
    points: list[tuple[float, float]]


class Opportunity(Struct, frozen=True):
    """Students' first, second, ... response in a skill: the share right, and the mean forecast."""

    number: int
    students: int
    right: float
    forecast: float


class Report(Struct, frozen=True, kw_only=True, tag_field="report"):
    """Scores on a log. All are of forecasts, made before the answer, except `scored_after`.

    Skills in `by_skill` and `learning_curves` are those of the first of `q_matrices`, each of
    which lists the log's questions from the most answered down.
    """

    course: str
    rule: str
    students: int
    questions: int
    responses: int
    folds: int
    results: list[Result]
    baselines: list[Result]
    scored_after: list[Result]
    curves: list[Curve]
    learning_curves: dict[str, list[Opportunity]]
    q_matrices: dict[str, dict[str, tuple[str, ...]]]

    def table(self) -> pd.DataFrame:
        """Return a row of scores for each result and each baseline."""
        return pd.DataFrame(
            {"domain": each.domain, "model": each.model, **msgspec.structs.asdict(each.scores)}
            for each in self.results + self.baselines
        )

    def by_skill(self) -> pd.DataFrame:
        """Return the same, with a row for each skill. A response counts in each of its skills."""
        return pd.DataFrame(
            {"skill": skill, "domain": each.domain, "model": each.model}
            | msgspec.structs.asdict(scores)
            for each in self.results + self.baselines
            for skill, scores in each.by_skill.items()
        )

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained page, with charts."""
        from mastery.reports.evaluation import evaluation_page
        from mastery.reports.page import write_page

        write_page(path, evaluation_page(msgspec.to_builtins(self)))

    def __repr__(self) -> str:
        return self.table().fillna({"domain": ""}).to_string(index=False, float_format="%.3f")


class Evaluation(Report, frozen=True, tag="evaluate"):
    """One model's scores. There are no baselines if the students are too few for folds."""


class Comparison(Report, frozen=True, tag="compare"):
    """The cross-validated scores of each domain model with each student model."""

    @property
    def best(self) -> Result:
        """The combination with the lowest held-out RMSE."""
        return min(self.results, key=lambda result: result.scores.rmse)
