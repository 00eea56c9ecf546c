"""Kafka: the clients that send submissions and read mastery, and the worker between them."""

from typing import TYPE_CHECKING

from mastery.schemas.lazy import lazy_names

if TYPE_CHECKING:
    from mastery.streams.connection import Connection
    from mastery.streams.consumer import Consumer
    from mastery.streams.outbox import SendError
    from mastery.streams.producer import Producer

__all__ = ["Connection", "Consumer", "Producer", "SendError"]

# Loaded on first use, so that importing one part of this package does not import the others.
__getattr__ = lazy_names(
    __name__, Connection="connection", Consumer="consumer", Producer="producer", SendError="outbox"
)
