"""Publishing, listing and rolling back models."""

from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import TypeVar

from kafka import KafkaProducer

from mastery.models.model import Model
from mastery.schemas import InputError, MasteryError
from mastery.streams.admin import reporting
from mastery.streams.connection import Connection, as_connection
from mastery.streams.model_log import Published, model_records
from mastery.streams.model_shelf import Current, ModelShelf
from mastery.streams.reading import with_reader
from mastery.streams.topics import partitions_of

Result = TypeVar("Result")


def publish(
    connection: Connection | str | None, model: Model, *, rollback_to: int | None = None
) -> Published:
    """Publish a model as its course's next version. Whatever is sent after this meets it."""
    connection = as_connection(connection)
    topic = connection.topics.models
    records = list(model_records(model.course, model.checked().to_bytes(), rollback_to))
    partitions_of(connection, topic)
    settings = connection.kafka_python() | {"acks": "all", "enable_idempotence": True}
    with reporting(connection, "publish the model"), closing(KafkaProducer(**settings)) as producer:
        for key, value, headers in records:
            last = producer.send(topic, value, key, headers, partition=0).get().offset
    for published in published_versions(connection):
        if published.offsets[-1] == last:
            return published
    raise MasteryError(f"the model did not arrive whole on {topic}; publish it again")


def published_versions(connection: Connection) -> list[Published]:
    """Return every version of every course's model, oldest first."""

    async def versions(shelf: ModelShelf) -> list[Published]:
        await shelf.scan()
        found = [version for versions in shelf.log.versions.values() for version in versions]
        return sorted(found, key=lambda published: published.offsets[-1])

    return _with_shelf(connection, versions)


def current_models(connection: Connection) -> dict[str, Current]:
    """Return the model that workers use for each course that has one."""

    async def current(shelf: ModelShelf) -> dict[str, Current]:
        await shelf.catch_up()
        return shelf.current

    return _with_shelf(connection, current)


def roll_back(connection: Connection, course: str, version: int | None = None) -> Published:
    """Publish an earlier version again. By default, the one before the model now in use."""

    async def earlier(shelf: ModelShelf) -> tuple[Model, int]:
        await shelf.catch_up()
        target = version
        if target is None and course in shelf.current:
            # Two rollbacks in a row go two steps back, not back and forth.
            now = shelf.current[course].published
            target = (now.rollback_to or now.version) - 1
        if not target:
            raise InputError(f"course {course!r} has no earlier model to roll back to")
        return await shelf.version(course, target), target

    model, target = _with_shelf(connection, earlier)
    return publish(connection, model, rollback_to=target)


def _with_shelf(connection: Connection, use: Callable[[ModelShelf], Awaitable[Result]]) -> Result:
    topic = connection.topics.models
    partitions_of(connection, topic)
    return with_reader(connection, lambda reader: use(ModelShelf(reader, topic)))
