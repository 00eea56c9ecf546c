"""The life of one assigned partition: fence, recover, serve, and begin again after a failure.

None of it relies on the consumer group being right. Whoever fenced last is the only one who can
commit, and they read the changelog after fencing, so they start from all that was committed.
"""

import asyncio
import logging
import math
import time
from contextlib import aclosing
from typing import Any

from faust.types import TP

from mastery.streams.engine.fetching import Batch, Cursor
from mastery.streams.engine.transactions import FAILURES, Transactions
from mastery.streams.history.snapshot import Snapshot
from mastery.streams.records import Outgoing
from mastery.streams.worker.deployment import Deployment
from mastery.streams.worker.ledger import Ledger
from mastery.streams.worker.missed import missed_submissions
from mastery.streams.worker.output import Output
from mastery.streams.worker.recovery import rebuild, starting_offset, unreadable

# Long enough for a worker that was fenced to learn that the partition is no longer its own.
_RETRY_SECONDS = 3
# An idle partition commits this often, so that Kafka goes on closing and compacting segments.
_KEEP_ALIVE_SECONDS = 3600
# The group's offset only shows lag, and costs a transaction two more requests and a marker.
_GROUP_OFFSET_SECONDS = 0.5
_FORWARDS_IN_A_TRANSACTION = 20_000

log = logging.getLogger(__name__)


class Owner:
    """Owns one partition, from its assignment to its revocation."""

    def __init__(self, deployment: Deployment, partition: int) -> None:
        self.partition = partition
        self.ledger: Ledger | None = None
        self.lag = 0
        self.progressed_at: float | None = time.monotonic()
        # Set while no batch is on its way here and no transaction is open.
        self.idle = asyncio.Event()
        self.idle.set()
        self._deployment = deployment
        self._input = TP(deployment.connection.topics.submissions, partition)
        self._changelog = TP(deployment.connection.topics.history, partition)
        self._place: TP | None = None
        self._offset = 0
        self._snapshot = Snapshot()
        self._committed_at = time.monotonic()
        self._group_told_at, self._group_is_behind = -math.inf, False
        self._committing_recomputed = False
        self._taken: asyncio.Future[Any] | None = None

    async def run(self) -> None:
        """Serve the partition until cancelled. Only a fault that no retry can mend gets out."""
        deployment = self._deployment
        while True:
            try:
                producer = Transactions(deployment.connection, deployment.group, self.partition)
                async with producer as transactions:
                    try:
                        await self._serve(transactions)
                    finally:
                        # Memory is now ahead of Kafka, or another worker may be ahead of memory.
                        self.ledger = self._place = self._taken = None
                        self.idle.set()
            except FAILURES as error:
                deployment.metrics.failed_transactions.inc()
                log.warning(
                    "partition %d starts again from its changelog: %r", self.partition, error
                )
            await asyncio.sleep(_RETRY_SECONDS)

    def cursor(self) -> dict[TP, Cursor]:
        """Say what is to be fetched next, if anything."""
        if self._place is None:
            return {}
        return {self._place: Cursor(self._offset, ready=self._is_waiting() and self.idle.is_set())}

    def is_recomputing(self) -> bool:
        """Whether some student's mastery has yet to be committed under the current model."""
        if self.ledger is None:
            return False
        self.ledger.follow(self._deployment.models)
        return self.ledger.tracker.is_stale or self._committing_recomputed

    def claim(self, batch: Batch) -> bool:
        """Note a batch that was fetched, and say whether it should be delivered."""
        if not self._continues(batch):
            return False
        if batch.available is not None:
            self.lag = max(batch.available - batch.start, 0) if self.ledger else self.lag
            if batch.end > batch.start or batch.available <= batch.end:
                self.progressed_at = time.monotonic()
        if batch.end == batch.start and not self._owes_a_commit() and not self.is_recomputing():
            return False
        self.idle.clear()
        return True

    def ask_again(self) -> None:
        """Forget a batch that was on its way, since a rebalance empties Faust's queues."""
        if self._is_waiting():
            self.idle.set()

    def restore(self, batch: Batch) -> None:
        """Take a batch of the changelog."""
        if self._taken and self._continues(batch):
            with unreadable(self._changelog):
                self._snapshot.add(batch.records)
            self._offset = batch.end
            self._taken.set_result(None)

    def process(self, batch: Batch) -> None:
        """Take a batch of submissions, and start its transaction."""
        if self._taken and self.ledger and self._continues(batch):
            self.idle.clear()
            self._committing_recomputed = self.is_recomputing()
            output = self.ledger.step(batch.records, batch.end)
            self._offset = output.offset
            self._taken.set_result(output)

    async def _serve(self, transactions: Transactions) -> None:
        await self._recover()
        while True:
            await self._commit(transactions, await self._next_batch())

    async def _commit(self, transactions: Transactions, output: Output) -> None:
        if output.missed:
            await self._forward_missed(transactions, output)
        telling = self._may_tell_group()
        await transactions.commit(output.records, output.offset if telling else None)
        if telling:
            self._group_told_at = time.monotonic()
        self._group_is_behind = not telling
        self._committed_at, self._committing_recomputed = time.monotonic(), False
        self._deployment.metrics.committed(output)

    async def _forward_missed(self, transactions: Transactions, output: Output) -> None:
        assert self.ledger
        deployment, order = self._deployment, self.ledger.erasure_order
        forwards: list[Outgoing] = []
        found = missed_submissions(
            deployment.reader, self._input, deployment.layout, order, output.missed
        )
        async with aclosing(found):
            async for some in found:
                self.progressed_at = time.monotonic()
                forwards += some
                if len(forwards) >= _FORWARDS_IN_A_TRANSACTION:
                    # Too many for one transaction. After a crash, these come twice, as duplicates.
                    await transactions.commit({self._input: forwards})
                    forwards = []
        output.records[self._input] += forwards

    async def _recover(self) -> None:
        deployment, self.progressed_at = self._deployment, None
        async with deployment.recovering:
            started = self.progressed_at = time.monotonic()
            self._snapshot = Snapshot()
            self._offset = await deployment.reader.start_of(*self._changelog)
            end = await deployment.reader.end_of(*self._changelog)
            self._place = self._changelog
            # By position, not by the last record: the changelog ends in a transaction marker.
            while self._offset < end:
                await self._next_batch()
            self._place = None
            self.idle.set()
            with unreadable(self._changelog):
                offset = await starting_offset(deployment, self.partition, self._snapshot.progress)
                self.ledger = await rebuild(deployment, self.partition, self._snapshot)
            self._place, self._offset = self._input, offset
            # The last owner may have left the group behind, or lost input may have been skipped.
            self._group_is_behind = offset > 0
            deployment.metrics.recovery_seconds.observe(time.monotonic() - started)

    async def _next_batch(self) -> Any:
        self._taken = asyncio.get_running_loop().create_future()
        self.idle.set()
        try:
            return await self._taken
        finally:
            self._taken = None

    def _owes_a_commit(self) -> bool:
        overdue = time.monotonic() - self._committed_at > _KEEP_ALIVE_SECONDS
        return bool(self.ledger) and (overdue or (self._group_is_behind and self._may_tell_group()))

    def _may_tell_group(self) -> bool:
        return time.monotonic() - self._group_told_at > _GROUP_OFFSET_SECONDS

    def _is_waiting(self) -> bool:
        return self._taken is not None and not self._taken.done()

    def _continues(self, batch: Batch) -> bool:
        """The rebalance guard: only the batch that starts where the last one ended is taken."""
        return self._is_waiting() and (batch.place, batch.start) == (self._place, self._offset)
