import json
from itertools import islice
from threading import Thread

import msgspec
import pytest
from kafka import KafkaAdminClient

from mastery.schemas import Deleted, MasteryError
from mastery.streams import Connection, Consumer
from mastery.streams.local import LocalBroker
from mastery.streams.topics import ensure_topics
from support.commands import mastery
from support.updates import event_of, raw_records, write_updates
from support.waiting import wait_for
from support.workers import kafka_options

EVENTS = [event_of("s1", sequence) for sequence in range(1, 7)]


@pytest.fixture
def connection(connection):
    ensure_topics(connection, partitions=2)
    return connection


def read(connection, **options):
    with Consumer(connection, until_idle=0, **options) as consumer:
        return list(consumer)


def test_aborted_transactions_are_hidden_and_tombstones_shown(connection):
    gone = Deleted("py101", "s1", "loops")
    aborted = [event_of(f"aborted-{number}") for number in range(10)]
    write_updates(
        connection,
        (aborted, "abort"),
        (EVENTS[:3], "commit"),
        (aborted, "abort"),
        ([*EVENTS[3:], gone], "commit"),
        (aborted, "abort"),
    )
    assert len(raw_records(connection, connection.topics.updates)) == 37
    assert read(connection, from_start=True) == [*EVENTS, gone]


def test_an_aborted_transaction_longer_than_a_fetch_is_hidden(connection):
    large = [event_of("s1", sequence, skill="x" * 20_000) for sequence in range(70)]
    write_updates(connection, (large, "abort"), (EVENTS, "commit"))
    assert read(connection, from_start=True) == EVENTS


@pytest.mark.parametrize("grouped", [False, True])
def test_reading_starts_at_the_moment_the_consumer_is_made(connection, grouped):
    write_updates(connection, (EVENTS[:2], "commit"))
    assert read(connection, from_start=True) == EVENTS[:2]
    options = {"group": connection.prefix, "from_start": False} if grouped else {}
    with Consumer(connection, **options) as consumer:
        write_updates(connection, (EVENTS[2:], "commit"))
        assert list(islice(consumer, 4)) == EVENTS[2:]


def test_a_group_gets_what_came_while_it_was_away(connection):
    assert read(connection, group=connection.prefix, from_start=False) == []
    write_updates(connection, (EVENTS, "commit"))
    assert read(connection, group=connection.prefix, from_start=False) == EVENTS
    assert read(connection, group=connection.prefix, from_start=True) == []


def test_a_group_that_kafka_has_forgotten_misses_nothing(connection):
    write_updates(connection, (EVENTS[:2], "commit"))
    assert read(connection, group=connection.prefix) == EVENTS[:2]
    write_updates(connection, (EVENTS[2:], "commit"))
    with KafkaAdminClient(**connection.client_settings()) as admin:
        admin.delete_groups([connection.prefix])
    options = ["--consumer-group", connection.prefix, "--until-idle", 0]
    lines = mastery("watch", *kafka_options(connection), *options).stdout.splitlines()
    assert lines == [msgspec.json.encode(event).decode() for event in EVENTS]


def test_a_damaged_batch_raises_each_time_that_it_is_reached(runtime, tmp_path):
    with LocalBroker(tmp_path, runtime=runtime) as broker:
        connection = Connection(broker.address)
        ensure_topics(connection, partitions=1)
        write_updates(connection, (EVENTS, "commit"), ([event_of("damaged")], "commit"))
        [segment] = tmp_path.rglob(f"{connection.topics.updates}-0/*.log")
        with segment.open("r+b") as file:
            file.seek(file.read().index(b"damaged"))
            file.write(b"D")
        with Consumer(connection, from_start=True) as consumer:
            assert list(islice(consumer, len(EVENTS))) == EVENTS
            for _ in range(2):
                with pytest.raises(MasteryError, match="CRC"):
                    next(iter(consumer))


def test_an_event_whose_handler_failed_comes_again_and_no_other(connection):
    write_updates(connection, (EVENTS, "commit"))

    def handle_until_the_third():
        with Consumer(connection, group=connection.prefix, from_start=True) as consumer:
            for event in consumer:
                if event.sequence == 3:
                    raise OSError("the database is down")

    with pytest.raises(OSError, match="database"):
        handle_until_the_third()
    with Consumer(connection, group=connection.prefix) as consumer:
        assert next(iter(consumer)) == EVENTS[2]
        assert next(iter(consumer)) == EVENTS[3]
        consumer.commit()
    with Consumer(connection, group=connection.prefix) as consumer:
        assert next(filter(None, consumer.batches())) == EVENTS[4:]
    assert read(connection, group=connection.prefix) == EVENTS[4:]


def test_two_members_of_a_group_share_the_events(connection):
    events = [event_of(f"s{number}") for number in range(40)]
    received = [[], []]

    def all_is_shared():
        return all(received) and set(received[0] + received[1]) == set(events)

    def member(mine):
        with Consumer(connection, group=connection.prefix, from_start=True) as consumer:
            for batch in consumer.batches():
                mine += batch
                if all_is_shared():
                    return

    def both_are_served():
        write_updates(connection, (events, "commit"))
        return all_is_shared()

    members = [Thread(target=member, args=[mine], daemon=True) for mine in received]
    for thread in members:
        thread.start()
    wait_for(both_are_served, "events for both members")
    for thread in members:
        thread.join()
    assert set(received[0] + received[1]) == set(events)


def test_watch_prints_each_value_as_written_and_a_tombstone_as_its_key(connection):
    event = event_of("Zoë\n")
    write_updates(connection, ([event, Deleted("py101", "Zoë\n", "loops")], "commit"))
    kafka = kafka_options(connection)
    lines = mastery("watch", *kafka, "--from-start", "--until-idle", 0.3).stdout.splitlines()
    assert lines[0] == msgspec.json.encode(event).decode()
    assert [json.loads(line) for line in lines[1:]] == [
        {"course": "py101", "student": "Zoë\n", "skill": "loops", "deleted": True}
    ]


@pytest.mark.parametrize(("flags", "printed"), [([], len(EVENTS)), (["--no-from-start"], 0)])
def test_watch_starts_a_new_group_at_the_oldest_event_unless_told(connection, flags, printed):
    write_updates(connection, (EVENTS, "commit"))
    group = ["--consumer-group", connection.prefix, "--until-idle", 0]
    done = mastery("watch", *kafka_options(connection), *group, *flags)
    assert len(done.stdout.splitlines()) == printed


def test_a_group_does_not_end_before_it_has_its_partitions(connection):
    write_updates(connection, (EVENTS, "commit"))
    with Consumer(connection, group=connection.prefix, from_start=True, until_idle=0) as consumer:
        assert list(consumer) == EVENTS
