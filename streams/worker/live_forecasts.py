"""Live drift: each course's forecasts against the responses that followed them."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector

from mastery.schemas import MasteryEvent
from mastery.schemas.mastery_event import Update
from mastery.streams.model_shelf import ModelShelf
from mastery.streams.worker.forecast_tally import BINS, CALIBRATION_BINS, Sums, Tally
from mastery.streams.worker.model_metrics import watched_courses

# A retry revises its response if it comes within at least this many responses on its worker.
_REMEMBERED = 150_000

_BOUNDS = ["none", *(f"{number / BINS:.2f}" for number in range(BINS))]
_TENTHS = [f"{number / CALIBRATION_BINS:.1f}" for number in range(CALIBRATION_BINS)]


class LiveForecasts(Collector):
    """Counts each response once, under the model version that forecast it."""

    def __init__(self, models: ModelShelf) -> None:
        self._models = models
        self._tallies: dict[str, Tally] = {}
        self._model_changes = -1
        # Forecasts that a retry may yet revise, by a hash of their response. That of a right
        # response is stored plus 2, which saves a tuple for each.
        self._recent: dict[int, float] = {}
        self._older: dict[int, float] = {}

    def _follow_models(self) -> None:
        """Start again from zero for each course whose model has changed."""
        models = self._models
        if self._model_changes == models.changes:
            return
        self._model_changes, before, self._tallies = models.changes, self._tallies, {}
        for course in watched_courses(models):
            if current := models.current.get(course):
                tally, version = before.get(course), current.published.version
                same = tally and tally.version == version
                self._tallies[course] = tally if tally and same else Tally(current.model, version)

    def add(self, updates: Iterable[Update]) -> None:
        """Count the responses among a committed transaction's updates."""
        self._follow_models()
        course, student, sequence = "", "", 0
        tally, touched, recent = None, set(), self._recent
        for event in updates:
            if not isinstance(event, MasteryEvent) or (right := event.correct) is None:
                continue
            if event.course != course:
                course, tally = event.course, self._tallies.get(event.course)
                touched.add(tally)
            elif event.sequence == sequence and event.student == student:
                continue  # Another skill of the same question.
            student, sequence = event.student, event.sequence
            if tally is None or event.model != tally.version:
                continue
            if (expected := event.expected) is not None:
                tally.counted.waiting[right].append(expected)
                if event.question not in tally.questions:
                    tally.unknown += 1
                if tally.revisable:
                    key = hash((course, event.model, student, event.question))
                    recent[key] = expected + 2 if right else expected
            elif tally.revisable:
                self._revise(tally, hash((course, event.model, student, event.question)), right)
        for tally in filter(None, touched):
            tally.fold_if_long()
        if len(recent) > _REMEMBERED:
            self._recent, self._older = {}, recent

    def _revise(self, tally: Tally, key: int, right: bool) -> None:
        stored = self._recent.get(key)
        if stored is None:
            stored = self._older.get(key)
        if stored is not None and (stored >= 2) != right:
            # Rounded as the tracker rounds it, or a forecast on a bin's edge could change bins.
            expected = stored if right else round(stored - 2, 12)
            tally.withdrawn.waiting[not right].append(expected)
            tally.counted.waiting[right].append(expected)
            self._recent[key] = expected + 2 if right else expected

    def collect(self) -> Iterator[Metric]:
        """Export the sums."""
        self._follow_models()

        def counter(name: str, meaning: str, *labels: str) -> CounterMetricFamily:
            return CounterMetricFamily(
                f"mastery_{name}", meaning, labels=["course", "version", *labels]
            )

        above = counter(
            "forecasts_above",
            "Responses forecast at or above a bound. `previous` is the bound under it.",
            *("entry", "outcome", "bound", "previous"),
        )
        chances = counter("forecast_chance", "Sum of the forecasts in a tenth.", "entry", "tenth")
        losses = counter("forecast_log_loss", "Sum of the responses' log losses.", "entry")
        unknown = counter("unknown_question_responses", "Responses to a question new to the model.")
        for course, tally in self._tallies.items():
            model = [course, str(tally.version)]
            unknown.add_metric(model, tally.unknown)
            for entry, sums in _entries(tally):
                sums.fold()
                losses.add_metric([*model, entry], sums.log_loss)
                for tenth, total in zip(_TENTHS, sums.forecast.tolist(), strict=True):
                    chances.add_metric([*model, entry, tenth], total)
                for outcome, bins in zip(("wrong", "right"), sums.responses, strict=True):
                    totals = bins[::-1].cumsum()[::-1].tolist()
                    for (previous, bound), total in zip(pairwise(_BOUNDS), totals, strict=True):
                        above.add_metric([*model, entry, outcome, bound, previous], total)
        yield from (above, chances, losses, unknown)


def _entries(tally: Tally) -> Iterator[tuple[str, Sums]]:
    yield "counted", tally.counted
    if tally.revisable:
        yield "withdrawn", tally.withdrawn
