"""Publishing, holding, listing and rolling back models."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import closing
from itertools import chain
from typing import TypeVar

from kafka import KafkaProducer

from mastery.models.model import Model
from mastery.schemas import InputError, MasteryError
from mastery.schemas.retraining_status import Status
from mastery.streams.admin import reporting
from mastery.streams.connection import Connection, as_connection
from mastery.streams.model_log import ModelLog, Published, model_records
from mastery.streams.model_shelf import Current, ModelShelf
from mastery.streams.range_reader import with_reader
from mastery.streams.records import Outgoing
from mastery.streams.retraining_log import status_record
from mastery.streams.topics import partitions_of

Result = TypeVar("Result")


def publish(
    connection: Connection | str | None, model: Model, *, rollback_to: int | None = None
) -> Published:
    """Publish a model as its course's next version. Whatever is sent after this meets it."""
    connection = as_connection(connection)
    last = _append(connection, model_records(model.course, model.checked().to_bytes(), rollback_to))
    if published := _ending_at(last, published_versions(connection)):
        return published
    topic = connection.topics.models
    raise MasteryError(f"the model did not arrive whole on {topic}; publish it again")


def offer(
    connection: Connection, model: Model, *, after: int, held_because: str | None = None
) -> bool:
    """Publish a model or hold it, and say whether its course's version was still `after`."""
    contents = model.checked().to_bytes()
    records = model_records(model.course, contents, None, after=after, held_because=held_because)
    last = _append(connection, records)
    versions = read_model_log(connection).versions[model.course]
    return len(versions) == after if held_because else bool(_ending_at(last, versions))


def report(connection: Connection, *statuses: Status) -> None:
    """Write the retraining job's status, for the workers to export."""
    _append(connection, map(status_record, statuses))


def read_model_log(connection: Connection) -> ModelLog:
    """Return what the topic holds, without opening any model."""

    async def scanned(shelf: ModelShelf) -> ModelLog:
        await shelf.scan()
        return shelf.log

    return _with_shelf(connection, scanned)


def open_model(connection: Connection, published: Published) -> Model:
    """Return a published or a held model."""
    return _with_shelf(connection, lambda shelf: shelf.open(published))


def published_versions(connection: Connection) -> list[Published]:
    """Return every version of every course's model, oldest first."""
    found = chain.from_iterable(read_model_log(connection).versions.values())
    return sorted(found, key=lambda published: published.offsets[-1])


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


def _append(connection: Connection, outgoing: Iterable[Outgoing]) -> int:
    """Write records to the models topic, and return the offset of the last."""
    topic, records, last = connection.topics.models, list(outgoing), -1
    partitions_of(connection, topic)
    settings = connection.client_settings() | {"acks": "all", "enable_idempotence": True}
    with reporting(connection, f"write to {topic}"), closing(KafkaProducer(**settings)) as producer:
        for key, value, headers in records:
            last = producer.send(topic, value, key, headers, partition=0).get().offset
    return last


def _ending_at(offset: int, versions: Iterable[Published]) -> Published | None:
    return next((version for version in versions if version.offsets[-1] == offset), None)


def _with_shelf(connection: Connection, use: Callable[[ModelShelf], Awaitable[Result]]) -> Result:
    topic = connection.topics.models
    partitions_of(connection, topic)
    return with_reader(connection, lambda reader: use(ModelShelf(reader, topic)))
