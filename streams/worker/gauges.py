"""Gauges whose values are read as Prometheus scrapes them."""

from collections.abc import Iterable

from prometheus_client.core import GaugeMetricFamily, Metric

Sample = tuple[list[str], float]


def gauge(name: str, meaning: str, labels: list[str], samples: Iterable[Sample]) -> Metric:
    """Return a gauge with a series for each sample."""
    family = GaugeMetricFamily(f"mastery_{name}", meaning, labels=labels)
    for values, sample in samples:
        family.add_metric(values, sample)
    return family


def single(name: str, meaning: str, value: float) -> Metric:
    """Return a gauge with no labels."""
    return gauge(name, meaning, [], [([], value)])
