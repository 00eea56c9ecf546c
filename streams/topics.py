"""Creating a deployment's topics, and refusing ones of the wrong shape."""

import time
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from kafka import errors as kafka_errors
from kafka.admin import ConfigResource

from mastery.schemas.errors import InputError, MasteryError
from mastery.schemas.mastery_event import Key
from mastery.schemas.placement import placement
from mastery.streams.admin import administer
from mastery.streams.connection import Connection, Topics
from mastery.streams.topic_shapes import SHAPES, faults

DEFAULT_PARTITIONS = 12

_USUAL_REPLICATION = 3
_SETTLE_SECONDS = 60


class WrongShapeError(MasteryError):
    """A topic exists with partitions or settings under which a promise would not hold."""


class Layout(NamedTuple):
    """The partition count, and Kafka's ids of topics, which ones created again never have."""

    partitions: int
    submissions_id: str
    updates_id: str
    models_id: str


def ensure_topics(
    connection: Connection, *, partitions: int | None = None, replication: int | None = None
) -> Layout:
    """Create the topics that are missing and check them all. Several processes may race here.

    With no `partitions`, existing topics keep their count and new ones get twelve. With no
    `replication`, each partition is on three brokers, or on all of them if there are fewer.
    """
    for name, count in (("partitions", partitions), ("replication", replication)):
        if count is not None and count < 1:
            raise InputError(f"{name}: expected 1 or more, got {count}")
    topics = connection.topics
    with administer(connection, "set up the topics") as admin:
        found = _existing(admin, topics)
        may_hold_events = topics.updates in found
        if len(found) < len(topics):
            found = _create_missing(admin, topics, found, partitions, replication)
        _check_settings(admin, topics)
    count = len(found[topics.submissions]["partitions"])
    _check_partitions(topics, found, partitions or count)
    if may_hold_events:
        _check_placement(connection, count)
    named = (topics.submissions, topics.updates, topics.models)
    return Layout(count, *(str(found[name]["topic_id"]) for name in named))


def partitions_of(connection: Connection, topic: str) -> int:
    """Return the partition count of one of our topics, setting them up if it is not there.

    On existing topics this needs no right beyond reading or writing that one.
    """
    with administer(connection, f"look up {topic}") as admin:
        found = _existing(admin, [topic])
    if found:
        return len(found[topic]["partitions"])
    layout = ensure_topics(connection)
    return 1 if topic == connection.topics.models else layout.partitions


def repartitioned(finding: str) -> WrongShapeError:
    """Describe a changed partition count, and the way out."""
    return WrongShapeError(
        f"{finding}. A student's partition cannot change: back up with `mastery export`, "
        "and `mastery send` that to a new --prefix"
    )


def _existing(admin: Any, names: Topics | list[str]) -> dict[str, Any]:
    found = {}
    for topic in admin.describe_topics(list(names)):
        error = kafka_errors.for_code(topic["error_code"])
        if error is kafka_errors.NoError:
            found[topic["name"]] = topic
        elif not error.retriable:
            raise error(topic["name"])
    return found


def _create_missing(
    admin: Any,
    topics: Topics,
    found: dict[str, Any],
    partitions: int | None,
    replication: int | None,
) -> dict[str, Any]:
    replication = replication or min(len(admin.describe_cluster()["brokers"]), _USUAL_REPLICATION)
    by_student = [name for name in topics if name != topics.models]
    if not found.keys() & by_student:
        # One topic goes first, so that the winner of a race sets the count for all the others.
        count = partitions or DEFAULT_PARTITIONS
        found |= _create(admin, topics, {topics.submissions: count}, replication)
    count = next(len(found[name]["partitions"]) for name in by_student if name in found)
    _check_partitions(topics, found, partitions or count)
    counts = {name: count if name in by_student else 1 for name in topics if name not in found}
    return found | _create(admin, topics, counts, replication)


def _create(admin: Any, topics: Topics, counts: dict[str, int], replication: int) -> dict[str, Any]:
    wanted = {
        name: {
            "num_partitions": counts[name],
            "replication_factor": replication,
            "configs": {
                **{key: str(setting.value) for key, setting in SHAPES[role].items()},
                "min.insync.replicas": "2" if replication >= _USUAL_REPLICATION else "1",
            },
        }
        for role, name in topics._asdict().items()
        if name in counts
    }
    for topic in admin.create_topics(wanted, raise_errors=False)["topics"]:
        error = kafka_errors.for_code(topic["error_code"])
        if error not in (kafka_errors.NoError, kafka_errors.TopicAlreadyExistsError):
            raise error(f"{topic['name']}: {topic['error_message']}")
    deadline = time.monotonic() + _SETTLE_SECONDS
    while len(created := _existing(admin, list(counts))) < len(counts):
        _pause(deadline)
    return created


def _pause(deadline: float) -> None:
    """Give the brokers a moment: each learns of a new topic in its own time."""
    if time.monotonic() > deadline:
        raise kafka_errors.KafkaTimeoutError("the brokers do not describe the topics")
    time.sleep(0.05)


def _check_partitions(topics: Topics, found: dict[str, Any], expected: int) -> None:
    for name in filter(found.__contains__, topics):
        actual = len(found[name]["partitions"])
        if name == topics.models and actual != 1:
            raise WrongShapeError(f"{name} has {actual} partitions, expected 1")
        if name != topics.models and actual != expected:
            raise repartitioned(f"{name} has {actual} partitions, expected {expected}")


def _check_placement(connection: Connection, partitions: int) -> None:
    """Catch partitions added to every topic alike: the oldest events are then out of place."""
    # Here, so that a program that only produces never loads aiokafka.
    from mastery.streams.topic_reader import TopicReader

    topic = connection.topics.updates
    with TopicReader(connection, topic, partitions) as reader:
        oldest = {record.key: record.partition for record in reader.stored(sample=True)}
    for key, partition in oldest.items():
        with suppress(msgspec.DecodeError, TypeError):
            if placement(msgspec.json.decode(key, type=Key).student) % partitions != partition:
                raise repartitioned(
                    f"{topic} has {partitions} partitions, but was written with fewer"
                )


def _check_settings(admin: Any, topics: Topics) -> None:
    resources = [ConfigResource("TOPIC", name) for name in topics]
    deadline = time.monotonic() + _SETTLE_SECONDS
    # kafka-python gives no settings, rather than an error, for a topic it could not describe.
    while not all(
        (described := admin.describe_configs(resources, config_filter="all")["topic"]).values()
    ):
        _pause(deadline)
    problems = []
    for role, name in topics._asdict().items():
        actual = {key: entry["value"] for key, entry in described[name].items()}
        if found := faults(role, actual):
            problems.append(f"{name} has the wrong shape: {'; '.join(found)}")
    if problems:
        raise WrongShapeError(". ".join(problems))
