"""First contact with Kafka, and its clients' errors as one line that says what to mend."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import KafkaAdminClient
from kafka import errors as kafka_errors
from kafka.net import KafkaConnectionManager, NetworkSelector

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
    connections = KafkaConnectionManager(network, **connection.kafka_python())

    async def attempt() -> list[Exception]:
        failures = []
        servers = connections.cluster.bootstrap_brokers()
        # All at once, so that several dead servers take no longer than one.
        for opening in [
            connections.get_connection(server.node_id, _CONNECT_MS, refresh_metadata_on_err=False)
            for server in servers
        ]:
            try:
                await connections.wait_for(opening.init_future, _CONNECT_MS // len(servers))
            except Exception as error:
                failures.append(error)
            else:
                return []
        return failures

    try:
        failures = network.run(attempt)
    finally:
        connections.close()
        network.close()
    if failures:
        reasons = [_diagnosis(connection, failure) for failure in failures]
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
        message = f"could not {doing} at {connection.broker}: {' '.join(str(error).split())}"
        raise (UnreachableError if passing else MasteryError)(message) from error


@contextmanager
def administer(connection: Connection, doing: str) -> Iterator[Any]:
    """Yield a connected `KafkaAdminClient`."""
    reach(connection)
    with reporting(connection, doing), KafkaAdminClient(**connection.kafka_python()) as admin:
        yield admin


def _diagnosis(connection: Connection, error: Exception) -> MasteryError:
    kafka = f"Kafka at {connection.broker}"
    detail = " ".join(str(error).split()).removeprefix(f"{type(error).__name__}: ")
    if isinstance(error, kafka_errors.UnsupportedSaslMechanismError):
        return MasteryError(f"{kafka} does not take {connection.sasl_mechanism}: {detail}")
    if isinstance(error, kafka_errors.SaslAuthenticationFailedError):
        login = f"{connection.sasl_username!r} over {connection.sasl_mechanism}"
        return MasteryError(f"{kafka} refused the user name or password of {login}")
    if "CERTIFICATE_VERIFY_FAILED" in detail:
        cause = detail.partition("verify failed: ")[2].partition(" (_ssl")[0]
        return MasteryError(
            f"{kafka} has a certificate that is not trusted ({cause}); see --tls-ca"
        )
    return UnreachableError(f"cannot reach {kafka}: {detail}")
