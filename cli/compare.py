"""`mastery compare`."""

from pathlib import Path

from mastery.batch.evaluation import comparing
from mastery.batch.evaluation.folds import FOLDS
from mastery.cli.log_options import LogOptions, LogPath
from mastery.cli.score_tables import ScoreOptions
from mastery.models.model import Rule


def compare(
    log: LogPath,
    /,
    *,
    q_matrix: Path | None = None,
    rule: Rule | None = None,
    pass_mark: float | None = None,
    folds: int = FOLDS,
    scoring: ScoreOptions | None = None,
    reading: LogOptions | None = None,
) -> None:
    """Cross-validate each domain model with each student model, beside the baselines.

    Parameters
    ----------
    q_matrix
        The expert's Q-matrix. Otherwise the log's own tags, if it has any.
    rule
        How attempts become responses. Otherwise average if there are partial scores, else every.
    pass_mark
        The share of full marks at which an attempt is right, under every and first.
    folds
        How many folds to split the students into.
    """
    scoring, reading = scoring or ScoreOptions(), reading or LogOptions()
    expert = reading.read_q_matrix(q_matrix) if q_matrix else None
    rows = reading.read(log)
    with scoring.progress(log, q_matrix) as progress:
        report = comparing.compare(
            rows,
            expert,
            course=reading.course,
            rule=rule,
            pass_mark=pass_mark,
            folds=folds,
            score_after=scoring.score_after,
            seed=scoring.seed,
            progress=progress,
        )
    scoring.show(report)
