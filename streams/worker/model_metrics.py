"""What the models topic says of each course and of retraining. Every worker exports the same."""

from collections.abc import Iterator

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from mastery.streams.model_log import ModelLog
from mastery.streams.model_shelf import ModelShelf
from mastery.streams.worker.gauges import gauge, single

# Each has a few hundred series, and a scrape holds up the worker while they are written.
WATCHED_COURSES = 200


def watched_courses(models: ModelShelf) -> list[str]:
    """Return the courses whose drift is exported: those whose models are the newest."""
    ends = {course: now.published.offsets[-1] for course, now in models.current.items()}
    return sorted(ends, key=ends.__getitem__)[-WATCHED_COURSES:]


class ModelMetrics(Collector):
    """Reads the shelf at each scrape, so nothing is exported that has stopped being true."""

    def __init__(self, shelf: ModelShelf) -> None:
        self._shelf = shelf

    def collect(self) -> Iterator[Metric]:
        """Export the gauges."""
        watched = watched_courses(self._shelf)
        yield from _models(self._shelf, watched)
        yield from _runs(self._shelf.log)
        yield from _decisions(self._shelf.log, watched)


def _models(shelf: ModelShelf, watched: list[str]) -> Iterator[Metric]:
    published = [now.published for now in shelf.current.values()]
    yield gauge(
        "model_version",
        "The model version in use.",
        ["course"],
        (([each.course], each.version) for each in published),
    )
    yield gauge(
        "model_published_timestamp_seconds",
        "When the model in use was published.",
        ["course"],
        (([each.course], each.published_at.timestamp()) for each in published),
    )
    yield single(
        "unwatched_courses",
        "Courses with a model whose drift is not exported, since there are too many.",
        len(published) - len(watched),
    )
    trained = [
        (course, training.figures)
        for course in watched
        if (training := shelf.current[course].model.training)
    ]
    for score in ("auc", "log_loss", "calibration_error"):
        values = ((course, getattr(figures, score, None)) for course, figures in trained)
        yield gauge(
            f"model_trained_{score}",
            "The model's score on held-out students when it was trained.",
            ["course"],
            (([course], value) for course, value in values if value is not None),
        )


def _runs(log: ModelLog) -> Iterator[Metric]:
    runs = log.retraining
    if runs.unfinished_since or runs.last_ended:
        yield single(
            "retraining_last_success_timestamp_seconds",
            "When a run last ended with no failure, or 0.",
            runs.last_success or 0,
        )
        yield single(
            "retraining_unfinished_since_timestamp_seconds",
            "Since when runs have started and not ended, or 0.",
            runs.unfinished_since or 0,
        )
    if (run := runs.last_ended) and run.finished:
        yield single("retraining_failed", "Whether the last run failed.", not run.succeeded)
        seconds = run.finished - run.started
        yield single("retraining_duration_seconds", "How long the last run took.", seconds)


def _decisions(log: ModelLog, watched: list[str]) -> Iterator[Metric]:
    statuses, tables = log.retraining.courses.values(), log.retraining.drift
    yield gauge(
        "retraining_decision",
        "The last decision on a course.",
        ["course", "decision"],
        (([status.course, status.decision], 1) for status in statuses),
    )
    yield gauge(
        "retraining_held",
        "Whether a model waits for a person to publish it.",
        ["course"],
        (([status.course], status.course in log.held) for status in statuses),
    )
    analysed = [(course, tables[course]) for course in watched if course in tables]
    yield gauge(
        "retraining_drifted",
        "Whether the last analysis found drift between periods.",
        ["course"],
        (([course], table.drifted) for course, table in analysed),
    )
    yield gauge(
        "retraining_period_auc",
        "AUC of a student model trained on one period and tested on another.",
        ["course", "model", "trained_on", "tested_on"],
        (
            ([course, cell.model, cell.trained_on, cell.tested_on], cell.auc)
            for course, table in analysed
            for cell in table.cells
            if cell.auc is not None
        ),
    )
