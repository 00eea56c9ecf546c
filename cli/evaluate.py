"""`mastery evaluate`."""

from pathlib import Path

from mastery.batch.evaluation import evaluating
from mastery.batch.evaluation.overlap import seems_trained_on
from mastery.cli.log_options import LogOptions, LogPath
from mastery.cli.output import say
from mastery.cli.score_tables import ScoreOptions
from mastery.models.model import Model


def evaluate(
    log: LogPath,
    /,
    *,
    model: Path,
    scoring: ScoreOptions | None = None,
    reading: LogOptions | None = None,
) -> None:
    """Score a model's forecasts on a log, beside the baselines.

    Parameters
    ----------
    model
        The model file. Its scores are honest only on students that it was not trained on.
    """
    scoring, reading = scoring or ScoreOptions(), reading or LogOptions()
    fitted = Model.load(model)
    rows = reading.read(log, default_course=fitted.course)
    with scoring.progress(log, model) as progress:
        report = evaluating.evaluate(
            rows,
            fitted,
            course=reading.course,
            score_after=scoring.score_after,
            seed=scoring.seed,
            progress=progress,
        )
    if report.course != fitted.course:
        say(f"The model is for the course {fitted.course!r}, and the log is of {report.course!r}.")
    scoring.show(report)
    if seems_trained_on(fitted, rows):
        say(
            "The model seems to have been trained on this log, so these scores flatter it. "
            "`mastery model show` has its scores on held-out students."
        )
