"""Kafka's compaction, with days as moments."""

from contextlib import contextmanager

from mastery.streams.local import LocalBroker
from mastery.streams.topic_shapes import SHAPES
from support.workers import configure

_MOMENTS = {
    "segment.ms": 100,
    "delete.retention.ms": 100,
    "min.compaction.lag.ms": 0,
    "max.compaction.lag.ms": 100,
}


def quick_cleaner(folder, runtime):
    return LocalBroker(folder, settings={"log.cleaner.backoff.ms": 200}, runtime=runtime)


@contextmanager
def compacting(connection):
    """Give the compacted topics. No worker will start on them until the block has ended."""
    topics = (connection.topics.history, connection.topics.updates)
    configure(connection, topics, _MOMENTS)
    yield topics
    configure(connection, topics, {name: SHAPES["updates"][name].value for name in _MOMENTS})
