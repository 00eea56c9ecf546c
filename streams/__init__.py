"""Kafka: the clients that send submissions and read mastery, and the worker between them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mastery.streams.connection import Connection
    from mastery.streams.consumer import Consumer
    from mastery.streams.outbox import SendError
    from mastery.streams.producer import Producer

__all__ = ["Connection", "Consumer", "Producer", "SendError"]

# Loaded on first use, so that importing one part of this package does not import the others.
_MODULES = {
    "Connection": "connection",
    "Consumer": "consumer",
    "Producer": "producer",
    "SendError": "outbox",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
