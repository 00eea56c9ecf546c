"""First contact with Kafka, and its clients' errors as one line that says what to mend."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient
from kafka import errors as kafka_errors
from kafka.net import KafkaConnectionManager, NetworkSelector
from kafka.protocol.metadata import MetadataRequest

from mastery.schemas.errors import MasteryError
from mastery.streams.connection import Connection

_CONNECT_MS = 8000


class UnreachableError(MasteryError):
    """No broker answered. Unlike a refused password or certificate, this may pass."""


def reach(connection: Connection) -> None:
    """Connect and log in once, and raise the reason if no server lets us.

    The clients themselves would retry for half a minute, and then report only a time-out.
    """
    network = NetworkSelector()
    connections = KafkaConnectionManager(network, **connection.client_settings())

    failures: list[tuple[Exception, bool]] = []

    async def attempt() -> bool:
        servers = connections.cluster.bootstrap_brokers()
        # All at once, so that several dead servers take no longer than one.
        for link in [
            connections.get_connection(server.node_id, _CONNECT_MS, refresh_metadata_on_err=False)
            for server in servers
        ]:
            try:
                await connections.wait_for(link.init_future, _CONNECT_MS // len(servers))
                # A broker that wants a login hangs up only at the first real request.
                await link.send_request(MetadataRequest(topics=[]), request_timeout_ms=_CONNECT_MS)
            except Exception as error:
                failures.append((error, link.broker_version_data is not None))
            else:
                return True
        return False

    # On this thread, kafka-python's loop would swallow Ctrl-C or SIGTERM as a task's failure.
    network.start()
    try:
        reached = network.run(attempt)
    finally:
        network.run(connections.close)
        network.close()
    for error, _ in failures:
        _release_socket(error)
    if not reached:
        reasons = (_diagnosis(connection, *failure) for failure in failures)
        raise min(reasons, key=lambda reason: isinstance(reason, UnreachableError))


@contextmanager
def reporting(connection: Connection, doing: str) -> Iterator[None]:
    """Turn kafka-python's errors into ours. `doing` completes "could not ..."."""
    try:
        yield
    except kafka_errors.KafkaError as error:
        passing = isinstance(
            error, kafka_errors.KafkaTimeoutError | kafka_errors.KafkaConnectionError
        )
        message = f"could not {doing} at {connection.broker}: {one_line(error)}"
        raise (UnreachableError if passing else MasteryError)(message) from error


@contextmanager
def administer(connection: Connection, doing: str) -> Iterator[Any]:
    """Yield a connected `KafkaAdminClient`."""
    reach(connection)
    with reporting(connection, doing), KafkaAdminClient(**connection.client_settings()) as admin:
        yield admin


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())


def _release_socket(error: Exception) -> None:
    """Let go of the frames that keep a failed socket open, or an outage uses up the descriptors."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        # On Python 3.12 a coroutine's frame also holds the loop's, which hold the socket too.
        for caller, _ in traceback.walk_stack(frame):
            with suppress(RuntimeError):
                caller.clear()


def _diagnosis(connection: Connection, error: Exception, greeted: bool) -> MasteryError:
    """Name the likely cause. `greeted` tells whether the server had answered as Kafka does."""
    kafka = f"Kafka at {connection.broker}"
    detail = one_line(error).removeprefix(f"{type(error).__name__}: ")
    if found := re.search(r"certificate verify failed: (.*?)\.? \(_ssl", detail):
        return MasteryError(
            f"{kafka} has a certificate that is not trusted ({found[1]}); see --tls-ca"
        )
    timed_out = isinstance(
        error, kafka_errors.KafkaTimeoutError | kafka_errors.RequestTimedOutError
    )
    # The broker hangs up as it refuses, and kafka-python may notice that before the reason.
    if greeted and connection.sasl_username and not timed_out:
        login = f"{connection.sasl_username!r} over {connection.sasl_mechanism}"
        return MasteryError(
            f"{kafka} refused the login of {login}: wrong password, or --sasl-mechanism"
        )
    if timed_out:
        detail = "no answer"
    elif greeted:
        detail = "it hung up, and may expect a login; see --sasl-username"
    elif "ECONNREFUSED" in detail:
        detail = "nothing is listening there"
    elif re.search("Handshake failed|Invalid frame|disconnected|reset|SSL", detail):
        detail = (
            "it hung up; it may not speak TLS, or may want a --tls-cert"
            if connection.encrypted
            else "it hung up; it may expect TLS (see --tls), or not be Kafka"
        )
    return UnreachableError(f"cannot reach {kafka}: {detail}")
