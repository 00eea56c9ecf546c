"""Where the demo's submissions are tracked when Kafka cannot run: in this process."""

import pandas as pd

from mastery.batch.retraining import Review, Standing, gather, review
from mastery.models import Model, Tracker
from mastery.models.results import Applied
from mastery.schemas.mastery_event import Update


class Stage:
    """The tracker in this process. Each act of the demo uses only what is here."""

    def __init__(self) -> None:
        self.results = Applied()
        self._tracker = Tracker()
        self._untaken: list[Update] = []
        self._sent: list[pd.DataFrame] = []

    def model(self, course: str) -> Model:
        return self._tracker.model(course)[0]

    def publish(self, model: Model) -> None:
        self._tracked(self._tracker.set_model(model))

    def send(self, rows: pd.DataFrame) -> None:
        self.results.add(self._tracker.apply_log(rows, self._tracked), 0)
        self._sent.append(rows)

    def retrain(self, course: str) -> Review:
        result = self._review(course)
        if result.model and result.decision == "published":
            self._tracked(self._tracker.set_model(result.model))
        return result

    def take(self) -> list[Update]:
        """Return the mastery events that have come since the last call."""
        updates, self._untaken = self._untaken, []
        return updates

    def settled(self) -> bool:
        """Tell whether the events taken so far account for all that was sent and published."""
        return not self._untaken

    def _review(self, course: str) -> Review:
        stored = gather([pd.concat(self._sent, ignore_index=True)])[course]
        return review(stored, Standing(*self._tracker.model(course)))

    def _tracked(self, updates: list[Update]) -> None:
        self._untaken += updates
