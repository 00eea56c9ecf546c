"""The parts of a Kafka record."""

Headers = list[tuple[str, bytes]]
# A topic and a partition.
Destination = tuple[str, int]
# A key, a value and headers.
Outgoing = tuple[bytes | None, bytes | None, Headers]

NO_HEADERS: Headers = []


def stamp(topic_id: str, partition: int, offset: int, index: int | None) -> str:
    """Return the event id of a submission that came without one.

    It is the same each time that this record is read, and no other record can get it.
    """
    return f"{topic_id}-{partition}-{offset}-{index or 0}"
