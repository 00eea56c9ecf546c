"""Writing to the mastery topic as a worker does, and reading any topic back."""

import asyncio

import msgspec
from aiokafka import AIOKafkaProducer
from kafka import KafkaConsumer, TopicPartition

from mastery.schemas import Deleted, MasteryEvent
from mastery.schemas.mastery_event import Key
from mastery.schemas.placement import placement
from mastery.streams.topics import ensure_topics
from support.waiting import wait_for
from support.workers import transactions_ended


def event_of(student, sequence=1, skill="loops"):
    return MasteryEvent(
        *("py101", student, skill, "9b", 2, 0.21, 0, False, 0.399665, False, None, None, 3),
        *(sequence, "submission", "e2", "q7", None, False, 0.70878),
    )


def write_updates(connection, *transactions):
    """Each transaction is a list of updates, and then "commit" or "abort"."""
    partitions = ensure_topics(connection).partitions

    async def write():
        settings = {**connection.client_settings(), "transactional_id": connection.prefix}
        async with AIOKafkaProducer(**settings) as producer:
            for updates, ending in transactions:
                await producer.begin_transaction()
                for update in updates:
                    await producer.send(
                        connection.topics.updates,
                        None if isinstance(update, Deleted) else msgspec.json.encode(update),
                        msgspec.json.encode(Key(update.course, update.student, update.skill)),
                        placement(update.student) % partitions,
                    )
                await producer.flush()
                await getattr(producer, f"{ending}_transaction")()

    asyncio.run(write())
    wait_for(lambda: transactions_ended(connection), "the last markers")


def raw_records(connection, topic):
    """Every record of a topic, aborted ones too, as a stock consumer sees them."""
    with KafkaConsumer(**connection.client_settings(), fetch_max_wait_ms=20) as consumer:
        places = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
        consumer.assign(places)
        consumer.seek_to_beginning()
        ends, records = consumer.end_offsets(places), []
        while any(consumer.position(place) < end for place, end in ends.items()):
            records += [record for some in consumer.poll(50).values() for record in some]
        return records
