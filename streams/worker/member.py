"""The Faust worker: an agent on the submissions, and a table of partitions with its changelog."""

import asyncio
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from faust.types import EventT, StreamT

from mastery.schemas import MasteryError
from mastery.streams.engine.app import BatchApp
from mastery.streams.engine.fetching import Batch, BatchConsumer
from mastery.streams.worker.deployment import Deployment
from mastery.streams.worker.owner import Owner
from mastery.streams.worker.rounds import commits, fetch_round

_LAST_COMMIT_SECONDS = 10
_LEAVING_SECONDS = 5
_STALLED_SECONDS = 300

log = logging.getLogger(__name__)


class Worker:
    """One member of the workers' consumer group."""

    def __init__(self, deployment: Deployment, *, url: str) -> None:
        self.deployment = deployment
        self.settings: Mapping[str, Any] = deployment.connection.client_settings()
        self.app = app = BatchApp(deployment.group, self, url=url)
        topics = deployment.connection.topics
        table = app.Table(
            "history",
            changelog_topic=app.batches(topics.history),
            on_changelog_event=self._restore,
        )
        # The store's own mapping, since a write to the table would send a record outside our
        # transactions. Each owner writes its partition of the changelog itself.
        self.owners: dict[int, Owner] = table.data.data  # type: ignore[attr-defined]
        app.agent(app.batches(topics.submissions), name="track")(self._track)
        app.on_partitions_revoked.connect(self._on_revoked)
        app.on_partitions_assigned.connect(self._on_assigned)
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._generation = 0
        self._stopping = False
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @property
    def in_group(self) -> bool:
        """Whether the partitions in `owners` are surely this worker's, and nobody else's."""
        consumer: Any = self.app.consumer
        settled = self._generation > 0 and not self.app.rebalancing and not self._stopping
        return settled and consumer.in_group

    @property
    def ready(self) -> bool:
        """Whether the worker is in the group and serves every partition that it was given."""
        return self.in_group and all(owner.ledger for owner in self.owners.values())

    async def run(self) -> None:
        """Work until `stop` is called, or raise what made it impossible."""
        services = [asyncio.create_task(work) for work in (self._start(), self._watch())]
        try:
            await self._ended
        finally:
            self._stopping = True
            await self._finish_commits()
            for task in (*services, *self._tasks.values()):
                task.cancel()
            closing = [*self._tasks.values(), asyncio.create_task(self.app.stop())]
            await asyncio.wait(closing, timeout=_LEAVING_SECONDS)

    def stop(self) -> None:
        """Commit what is under way and leave the group, so that others take over at once."""
        if not self._ended.done():
            self._ended.set_result(None)

    async def fetch_rounds(self, consumer: BatchConsumer) -> None:
        """Feed the agent and the table."""
        with self._fatal_errors():
            while not self._stopping:
                await fetch_round(consumer, self.deployment, self.owners)

    async def _track(self, batches: StreamT[Batch]) -> None:
        async for batch in batches:
            with self._fatal_errors():
                if not self._ended.done() and (owner := self.owners.get(batch.place.partition)):
                    owner.process(batch)

    async def _restore(self, event: EventT[Any]) -> None:
        batch: Any = event.value
        with self._fatal_errors():
            if owner := self.owners.get(batch.place.partition):
                owner.restore(batch)

    async def _on_revoked(self, *_: Any, **__: Any) -> None:
        await self._finish_commits()

    async def _on_assigned(self, *_: Any, **__: Any) -> None:
        partitions = {place.partition for place in self.app.consumer.assignment()}
        # After a missed generation, another worker may have had any of them in between.
        missed_one = self.app.consumer_generation_id != self._generation + 1
        self._generation = self.app.consumer_generation_id
        for partition in list(self.owners):
            if missed_one or partition not in partitions:
                del self.owners[partition]
                self._tasks.pop(partition).cancel()
            else:
                self.owners[partition].ask_again()
        for partition in sorted(partitions - self.owners.keys()):
            self.owners[partition] = owner = Owner(self.deployment, partition)
            self._tasks[partition] = asyncio.create_task(self._own(owner))
        log.info("assigned partitions %s", sorted(partitions))

    async def _finish_commits(self) -> None:
        for owner in self.owners.values():
            owner.ask_again()
        await commits(list(self.owners.values()), _LAST_COMMIT_SECONDS)

    async def _start(self) -> None:
        with self._fatal_errors():
            await self.app.start()

    async def _own(self, owner: Owner) -> None:
        with self._fatal_errors():
            await owner.run()

    async def _watch(self) -> None:
        """Faust and aiokafka can stop fetching without a word. A new process starts clean."""
        last_in_group = time.monotonic()
        with self._fatal_errors():
            while not self.app.crashed:
                await asyncio.sleep(1)
                now = time.monotonic()
                if self.in_group:
                    last_in_group = now
                times = [owner.progressed_at or now for owner in self.owners.values()]
                if now - min([last_in_group, *times]) > _STALLED_SECONDS:
                    raise MasteryError(f"no progress for {_STALLED_SECONDS} s; is Kafka reachable?")
            raise MasteryError(f"Faust stopped: {self.app.crash_reason!r}")

    @contextmanager
    def _fatal_errors(self) -> Iterator[None]:
        """Faust would log an error and go on to the next event, losing this one."""
        try:
            yield
        except Exception as error:
            if not self._ended.done():
                self._ended.set_exception(error)
