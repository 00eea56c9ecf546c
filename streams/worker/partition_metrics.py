"""The gauges of a worker's partitions, read from their owners at each scrape."""

from collections.abc import Iterator, Mapping

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from mastery.streams.worker.gauges import gauge, single
from mastery.streams.worker.owner import Owner


class PartitionMetrics(Collector):
    def __init__(self, owners: Mapping[int, Owner]) -> None:
        self._owners = owners

    def collect(self) -> Iterator[Metric]:
        """Export the gauges."""
        owners = list(self._owners.values())
        trackers = [owner.ledger.tracker for owner in owners if owner.ledger]
        courses = [course for tracker in trackers for course in tracker.courses.values()]
        phases = [(["serving"], len(trackers)), (["recovering"], len(owners) - len(trackers))]
        yield gauge("partitions", "Assigned partitions, by phase.", ["phase"], phases)
        lag = sum(owner.lag for owner in owners)
        yield single("lag_records", "Unread offsets of the submissions topic.", lag)
        students = sum(len(course.students) for course in courses)
        yield single("students", "Students held, once for each of their courses.", students)
        recomputing = sum(owner.is_recomputing() for owner in owners)
        yield single("recomputing_partitions", "Partitions moving to a new model.", recomputing)
