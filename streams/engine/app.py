"""A Faust app on the batch consumer, whose tables recover one partition at a time."""

import asyncio
from typing import Any

import faust
from faust.app import BootStrategy
from faust.tables import TableManager
from faust.types import TP, Message, TopicT
from mode import Service

from mastery.streams.engine.fetching import BatchTransport, Demand


class _Batches(faust.Schema[Any, Any]):
    """Faust drops what it cannot decode, so it is given nothing to decode."""

    def loads_key(self, app: Any, message: Message, **_: Any) -> None:
        return None

    def loads_value(self, app: Any, message: Message, **_: Any) -> Any:
        return message.value


class _Recovery(Service):
    """Passes changelog batches to their table, and never holds the other partitions up.

    Faust's recovery stops every partition, skips a record that it cannot apply, and waits ten
    seconds or more on a changelog that ends in a transaction marker.
    """

    def __init__(self, app: Any) -> None:
        super().__init__()
        self.app = app
        self.completed = asyncio.Event()

    def on_partitions_revoked(self, revoked: set[TP]) -> None:
        """Nothing is buffered here."""

    async def on_rebalance(self, *_: object) -> None:
        self.app.flow_control.resume()
        self.app.consumer.resume_flow()
        await self.app._fetcher.maybe_start()
        self.app.on_rebalance_end()
        self.completed.set()

    async def on_start(self) -> None:
        self.add_future(self._apply_changelogs())

    async def _apply_changelogs(self) -> None:
        tables = self.app.tables
        while not self.should_stop:
            event = await tables.changelog_queue.get()
            await tables._changelogs[event.message.topic].on_changelog_event(event)


class _Tables(TableManager):
    def __init__(self, app: Any, **options: Any) -> None:
        super().__init__(app, **options)
        recovery: Any = _Recovery(app)
        self._recovery = recovery

    async def on_start(self) -> None:
        # As Faust's own, without a second's sleep for tables that might yet be declared.
        await self._update_channels()
        await self.recovery.start()


class _Boot(BootStrategy):
    enable_kafka_producer = False
    # Faust's web server would show every table to anyone who asks.
    enable_web = False


class BatchApp(faust.App):
    """An app whose agents and tables receive a `Batch` as each event."""

    BootStrategy = _Boot

    def __init__(self, group: str, demand: Demand, *, url: str) -> None:
        """`url` is where the other workers of the group can reach this one."""
        self.demand = demand
        super().__init__(
            group,
            loop=asyncio.get_running_loop(),
            broker="kafka://unused",
            canonical_url=url,
            TableManager=_Tables,
            store="memory://",
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_wait_empty=False,
        )

    def batches(self, topic: str) -> TopicT:
        """Return a topic for an agent or a changelog."""
        return self.topic(topic, schema=_Batches(), acks=False)

    def _new_transport(self) -> BatchTransport:
        return BatchTransport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """A worker keeps nothing on disk."""

    def _on_rebalance_when_stopped(self) -> None:
        """Faust would close the consumer from the wrong thread, before it has left the group."""
