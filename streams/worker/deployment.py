"""What all of a worker's partitions share."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from mastery.models.catalog import Catalog
from mastery.streams.connection import Connection
from mastery.streams.model_shelf import ModelShelf
from mastery.streams.range_reader import RangeReader
from mastery.streams.topics import Layout
from mastery.streams.worker.metrics import Metrics


@dataclass(frozen=True)
class Deployment:
    """A worker's view of the topics and the models."""

    connection: Connection
    layout: Layout
    reader: RangeReader
    models: ModelShelf
    skip_lost_input: bool = False
    catalogs: defaultdict[str, Catalog] = field(default_factory=lambda: defaultdict(Catalog))
    # A partition's changelog is in memory twice while it recovers. With two at a time, one is
    # fetched while the other is decoded.
    recovering: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))

    @cached_property
    def metrics(self) -> Metrics:
        return Metrics(self.models)

    @property
    def group(self) -> str:
        """The workers' consumer group, and the start of their transactional ids."""
        return f"{self.connection.prefix}.workers"
