"""One round gives each partition one batch and one transaction."""

import asyncio
import logging
import time
from collections.abc import Mapping
from typing import Any

from aiokafka.errors import OffsetOutOfRangeError

from mastery.streams.engine.fetching import BatchConsumer
from mastery.streams.engine.transactions import FAILURES
from mastery.streams.worker.deployment import Deployment
from mastery.streams.worker.owner import Owner
from mastery.streams.worker.recovery import lost_input

# Shorter rounds would cut the latency, and spend more on transactions for each submission.
_ROUND_SECONDS = 0.05
_IDLE_SECONDS = 0.25
# After this long, a round goes ahead without the partitions that are still committing.
_STRAGGLER_SECONDS = 0.5
_RETRY_SECONDS = 1

log = logging.getLogger(__name__)


async def fetch_round(
    consumer: BatchConsumer, deployment: Deployment, owners: Mapping[int, Owner]
) -> None:
    """Fetch a batch for each partition that is ready, deliver it, and wait for the commits."""
    started = time.monotonic()
    cursors = {place: at for owner in owners.values() for place, at in owner.cursor().items()}
    busy = any(owner.ledger is None or owner.is_recomputing() for owner in owners.values())
    try:
        batches = await consumer.fetch(cursors, 0.01 if busy else _IDLE_SECONDS)
        # After the fetch, so that a submission meets every model published before it was sent.
        await deployment.models.catch_up()
    except OffsetOutOfRangeError as error:
        raise lost_input(_places(error.args[0])) from None
    except FAILURES as error:
        log.warning("cannot fetch: %r", error)
        await asyncio.sleep(_RETRY_SECONDS)
        return
    for reason in deployment.models.take_refusals():
        deployment.metrics.refused_models.inc()
        log.error("refused a model, and kept the one before: %s", reason)

    claimed = []
    for batch in batches:
        owner = owners.get(batch.place.partition)
        if owner and not consumer.app.rebalancing and owner.claim(batch):
            claimed.append(owner)
            await consumer.deliver(batch)
    await commits(claimed, _STRAGGLER_SECONDS)
    if not (busy and batches):
        await asyncio.sleep(_ROUND_SECONDS - (time.monotonic() - started))


async def commits(owners: list[Owner], patience: float) -> None:
    """Wait until the owners have no transaction open, or for so many seconds."""
    try:
        async with asyncio.timeout(patience):
            for owner in owners:
                await owner.idle.wait()
    except TimeoutError:
        pass


def _places(offsets: Mapping[Any, int]) -> str:
    return ", ".join(
        f"offset {offset} of partition {place.partition} of {place.topic}"
        for place, offset in offsets.items()
    )
