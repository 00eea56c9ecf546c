"""Records on their way to one topic: bounded in memory, and each one acknowledged or reported."""

import threading
from collections.abc import Callable
from itertools import count

from kafka import KafkaProducer
from kafka.errors import KafkaTimeoutError

from mastery.schemas.errors import MasteryError
from mastery.streams.admin import one_line, reporting
from mastery.streams.connection import Connection
from mastery.streams.topic_shapes import RECORD_BYTES

# kafka-python's own queue has no bound, so a sender that outruns the broker waits here.
_WAITING_BYTES = 16 * 1024 * 1024
_WAITING_RECORDS = 20_000
_BATCH_BYTES = 256 * 1024
_LONGEST_REQUEST_MS = 30_000


class SendError(MasteryError):
    """Kafka did not acknowledge some records. `values` holds them, as JSON, in the order sent."""

    def __init__(self, message: str, values: list[bytes]) -> None:
        super().__init__(message)
        self.values = values


class Outbox:
    """An idempotent producer that waits for every in-sync replica. Threads may share it.

    After one failure every call raises: later records would overtake the lost ones, and one
    thread could take another's error for its own.
    """

    def __init__(self, connection: Connection, topic: str, timeout: float) -> None:
        self._connection, self._topic, self._timeout = connection, topic, timeout
        self._changed = threading.Condition()
        self._numbers = count()
        self._unacknowledged: dict[int, bytes] = {}
        self._waiting_bytes = 0
        self._failure: Exception | None = None
        self._closed = False
        timeout_ms = int(timeout * 1000)
        with reporting(connection, f"send to {topic}"):
            self._producer = KafkaProducer(
                **connection.client_settings(),
                enable_idempotence=True,
                acks="all",
                allow_auto_create_topics=False,
                batch_size=_BATCH_BYTES,
                linger_ms=2,
                max_request_size=RECORD_BYTES,
                delivery_timeout_ms=timeout_ms,
                request_timeout_ms=min(timeout_ms // 2, _LONGEST_REQUEST_MS),
                reconnect_backoff_max_ms=1000,
                metrics_enabled=False,
            )
            self._producer.partitions_for(topic)

    def put(
        self,
        value: bytes,
        *,
        partition: int,
        key: bytes | None = None,
        headers: list[tuple[str, bytes]] | None = None,
    ) -> None:
        """Queue a record. If this raises, the record was not queued."""
        with self._changed:
            if self._closed:
                raise MasteryError("the producer is closed")
            self._wait(self._has_room)
        with reporting(self._connection, f"send to {self._topic}"):
            sent = self._producer.send(self._topic, value, key, headers, partition)
        with self._changed:
            number = next(self._numbers)
            self._unacknowledged[number] = value
            self._waiting_bytes += len(value)
        sent.add_callback(self._acknowledged, number).add_errback(self._failed)

    def flush(self) -> None:
        """Wait until all that was queued before this call is acknowledged."""
        with self._changed:
            later = next(self._numbers)
            self._wait(lambda: next(iter(self._unacknowledged), later) >= later)

    def close(self, *, flush: bool = True) -> None:
        if self._closed:
            return
        self._closed = True
        try:
            if flush:
                self.flush()
        finally:
            try:
                self._producer.close(timeout=0)
            except KafkaTimeoutError:
                # With records still waiting, its close gives up before it stops its thread.
                self._producer._sender.force_close()

    def _has_room(self) -> bool:
        return self._waiting_bytes < _WAITING_BYTES and len(self._unacknowledged) < _WAITING_RECORDS

    def _wait(self, until: Callable[[], bool]) -> None:
        # kafka-python has this time limit too, but does not apply it while it has no producer id.
        if not self._changed.wait_for(lambda: self._failure or until(), self._timeout):
            self._failure = TimeoutError(f"no answer in {self._timeout:g} s")
        if self._failure:
            values = list(self._unacknowledged.values())
            raise SendError(
                f"Kafka at {self._connection.broker} has not acknowledged {len(values):,} "
                f"record{'s' * (len(values) != 1)} for {self._topic}: {one_line(self._failure)}",
                values,
            ) from self._failure

    def _acknowledged(self, number: int, _: object) -> None:
        with self._changed:
            self._waiting_bytes -= len(self._unacknowledged.pop(number))
            self._changed.notify_all()

    def _failed(self, error: Exception) -> None:
        with self._changed:
            self._failure = self._failure or error
            self._changed.notify_all()
