"""Compaction can empty the batch of a transaction's marker, on which both client libraries fail."""

import asyncio
import random
from contextlib import suppress

from kafka.record import MemoryRecords

from mastery.models import Tracker
from mastery.streams import Connection
from mastery.streams.backup import stored_log
from mastery.streams.engine.transactions import Transactions
from support.compaction import compacting, quick_cleaner
from support.reference import last_values
from support.traffic import random_submissions
from support.workers import drained, published, send


def has_an_emptied_marker(folder, topic):
    # The cleaner swaps files as it goes.
    with suppress(FileNotFoundError):
        files = [file.read_bytes() for file in folder.rglob(f"{topic}-0/*.log")]
        batches = (batch for file in files for batch in MemoryRecords(file))
        return any(batch.is_control_batch and not batch.records_count for batch in batches)
    return False


async def mark_until_emptied(connection, topics, folder):
    """Write only markers, as a restarted worker does on a partition with no new updates."""
    async with asyncio.timeout(90), Transactions(connection, "restarted", 0) as transactions:
        while not all(has_an_emptied_marker(folder, topic) for topic in topics):
            await transactions.commit({(topic, 0): [] for topic in topics})


def test_recovery_backups_and_consumers_read_past_emptied_markers(runtime, start_worker, tmp_path):
    submissions = random_submissions(random.Random(0), 200, students=8)
    with quick_cleaner(tmp_path / "kafka", runtime) as broker:
        connection = Connection(broker.address)
        worker = start_worker(connection, "--partitions", 1).ready()
        send(connection, submissions[:100])
        drained(worker)
        worker.process.stop()
        with compacting(connection) as topics:
            asyncio.run(mark_until_emptied(connection, topics, tmp_path / "kafka"))

        send(connection, submissions[100:])
        drained(start_worker(connection))
        expected = last_values(Tracker().apply(submissions).updates)
        assert last_values(published(connection)) == expected
        stored = {event_id for part in stored_log(connection) for event_id in part["event_id"]}
        assert stored == {submission.event_id for submission in submissions}
