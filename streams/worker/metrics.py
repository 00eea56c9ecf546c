"""A worker's Prometheus metrics. No label ever holds a student or a question."""

import time

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

from mastery.models.results import RESULTS
from mastery.streams.model_shelf import ModelShelf
from mastery.streams.worker.live_forecasts import LiveForecasts
from mastery.streams.worker.model_metrics import ModelMetrics
from mastery.streams.worker.output import Output

_LATENCY_BUCKETS = (0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1, 2.5, 10, 60, 600)
_RECOVERY_BUCKETS = (0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class Metrics:
    """Counts only what has committed, so a transaction that is done again is counted once."""

    def __init__(self, models: ModelShelf) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._forecasts = LiveForecasts(models)
        registry.register(self._forecasts)
        registry.register(ModelMetrics(models))

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"mastery_{name}", meaning, labels, registry=registry)

        def histogram(name: str, meaning: str, buckets: tuple[float, ...]) -> Histogram:
            return Histogram(f"mastery_{name}", meaning, registry=registry, buckets=buckets)

        submissions = counter("submissions", "Inputs, by what became of them.", "result")
        self._counters = {result: submissions.labels(result) for result in RESULTS}
        self._counters["forwarded"] = counter("forwarded", "Inputs sent on to their partition.")
        self._updates = counter("updates", "Mastery events and tombstones published.")
        self.failed_transactions = counter(
            "partition_restarts", "Times that a Kafka failure sent a partition back to recovery."
        )
        self.refused_models = counter("models_refused", "Damaged or unreadable models.")
        self._latency = histogram(
            "commit_latency_seconds",
            "From Kafka's receipt of a transaction's oldest input to its commit.",
            _LATENCY_BUCKETS,
        )
        self.recovery_seconds = histogram(
            "recovery_seconds", "Time to recover one partition.", _RECOVERY_BUCKETS
        )

    def committed(self, output: Output) -> None:
        """Count a transaction."""
        for result, count in output.counts.items():
            if count:
                self._counters[result].inc(count)
        self._updates.inc(len(output.updates))
        self._forecasts.add(output.updates)
        if output.received is not None:
            self._latency.observe(time.time() - output.received)
