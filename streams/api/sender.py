"""Hands posted events to Kafka, off the event loop."""

import asyncio
import logging
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from mastery.schemas import MasteryError
from mastery.schemas.decoding import Input
from mastery.streams.api.errors import unavailable
from mastery.streams.connection import Connection
from mastery.streams.producer import Producer

_PATIENCE_SECONDS = 10
_SENDING_AT_ONCE = 32

log = logging.getLogger(__name__)


class Sender:
    """One producer for all requests, made on first use and again after a failure."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._producer: Producer | None = None
        self._changing = threading.Lock()
        self._threads = ThreadPoolExecutor(_SENDING_AT_ONCE, "sender")

    async def send(self, events: Sequence[Input]) -> None:
        """Return once every in-sync replica has the events."""
        if not events:
            return
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await asyncio.wrap_future(self._threads.submit(self._send, events))
        except (MasteryError, TimeoutError) as error:
            log.warning("Kafka did not take a request's events: %s", type(error).__name__)
            raise unavailable(
                "Kafka has not acknowledged this, though it may have some of it; "
                "send it again with the same ids"
            ) from None

    def _send(self, events: Sequence[Input]) -> None:
        with self._changing:
            producer = self._producer or Producer(self._connection, timeout=_PATIENCE_SECONDS)
            self._producer = producer
        try:
            producer.send_all(events)
            producer.flush()
        except MasteryError:
            with self._changing:
                if self._producer is producer:
                    self._producer = None
            with suppress(MasteryError):
                producer.close()
            raise
