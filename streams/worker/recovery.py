"""From a partition's snapshot to its ledger, and to the offset at which its input resumes."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from mastery.schemas import InputError, MasteryError
from mastery.streams.history.format import Progress, UnreadableStateError
from mastery.streams.history.restoring import Version, file_histories, recompute_as_published
from mastery.streams.history.snapshot import Snapshot
from mastery.streams.topics import repartitioned
from mastery.streams.worker.deployment import Deployment
from mastery.streams.worker.ledger import Ledger

log = logging.getLogger(__name__)


async def rebuild(deployment: Deployment, partition: int, snapshot: Snapshot) -> Ledger:
    """Return the ledger as it was at the partition's last commit."""
    ledger = Ledger(deployment.connection.topics, deployment.layout, partition, deployment.catalogs)
    await deployment.models.catch_up()
    ledger.follow(deployment.models, again=True)
    published_under: defaultdict[Version, list[int]] = defaultdict(list)
    for _ in file_histories(ledger.tracker, ledger.resume(snapshot), published_under):
        await asyncio.sleep(0)
    replaced = snapshot.progress and snapshot.progress.models_id != deployment.layout.models_id
    if replaced and any(version for _, version in published_under):
        raise UnreadableStateError("its students' models were on a topic that has been deleted")
    try:
        models = {version: await deployment.models.version(*version) for version in published_under}
    except InputError as error:
        raise UnreadableStateError(f"it needs a model that cannot be read: {error}") from None
    for _ in recompute_as_published(ledger.tracker, published_under, models):
        await asyncio.sleep(0)
    ledger.follow(deployment.models, again=True)
    ledger.republish_if_lost()
    return ledger


async def starting_offset(deployment: Deployment, partition: int, progress: Progress | None) -> int:
    """Return the first input offset that has not been processed."""
    layout, topic = deployment.layout, deployment.connection.topics.submissions
    if progress and progress.partitions != layout.partitions:
        raise repartitioned(
            f"the topics have {layout.partitions} partitions, "
            f"but the histories were stored on {progress.partitions}"
        )
    offset = progress.on(layout.submissions_id) if progress else 0
    first = await deployment.reader.start_of(topic, partition)
    if offset < first and not deployment.skip_lost_input:
        raise lost_input(f"offsets {offset} to {first - 1} of partition {partition} of {topic}")
    if offset < first:
        log.warning("skipping lost offsets %d to %d of partition %d", offset, first - 1, partition)
    return max(offset, first)


def lost_input(what: str) -> MasteryError:
    """Describe input that Kafka deleted before any worker read it."""
    return MasteryError(
        f"unread input is gone: {what}. Start a worker once with --skip-lost-input, "
        "and send that time's submissions again; those that were counted will not count twice"
    )


@contextmanager
def unreadable(changelog: tuple[str, int]) -> Iterator[None]:
    """Add to an error which partition of the changelog it is in."""
    try:
        yield
    except UnreadableStateError as error:
        where = f"partition {changelog[1]} of {changelog[0]}"
        raise MasteryError(f"cannot read {where}: {error}") from None
