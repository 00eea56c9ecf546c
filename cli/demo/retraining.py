"""The demo's last act: the new year has drifted, so the course is retrained."""

from pathlib import Path

import pandas as pd

from mastery.batch.evaluation.scores import Scores, score
from mastery.cli.demo.course import DemoCourse
from mastery.cli.demo.playing import play
from mastery.cli.demo.stage import Stage
from mastery.cli.demo.steps import doing, done
from mastery.cli.retrain_summary import contest_line, flips_line
from mastery.models import Model
from mastery.models.replay import replay
from mastery.reports.drift import drift_page
from mastery.reports.page import write_page


def drift_and_retrain(
    stage: Stage, course: DemoCourse, model: Model, page: Path
) -> dict[str, object] | None:
    """Show the drift, retrain, and stream the year after. Return the scores at each step."""
    if course.year_after is None or not (trained := model.training and model.training.figures):
        return None
    drifted = _scores(course.later, model)
    done(
        "Drift",
        f"the new year finds some skills harder: the forecast's calibration error has risen from "
        f"{trained.calibration_error:.3f} to {drifted.calibration_error:.3f}",
    )
    with doing("Sending the first year too, and retraining on the stored histories"):
        play(stage, course.earlier)
        review = stage.retrain(course.name)
    done("Retrain", f"{review.decision}: {review.reason}")
    if review.contest and review.flips:
        done("", contest_line(review.contest))
        done("", flips_line(review.flips))
    with doing("Streaming the year after"):
        play(stage, course.year_after)
    stale = _scores(course.year_after, model)
    fresh = _scores(course.year_after, stage.model(course.name))
    done(
        "Recovery",
        f"in the year after, the calibration error is {fresh.calibration_error:.3f} and the log "
        f"loss {fresh.log_loss:.3f}; the old model's would be {stale.calibration_error:.3f} and "
        f"{stale.log_loss:.3f}",
    )
    if review.drift:
        write_page(page, drift_page(review.drift))
        done("Report", f"{review.drift.verdict} See {page.resolve().as_uri()}")
    scores = {"trained": trained, "drifted": drifted, "stale": stale, "recovered": fresh}
    return {"decision": review.decision, **scores}


def _scores(log: pd.DataFrame, model: Model) -> Scores:
    responses = replay(log, model)
    return score(responses["correct"], responses["expected"])
