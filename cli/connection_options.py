"""The options of every command that talks to Kafka."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mastery.streams.connection import Connection, Mechanism


@Parameter(name="*", group="Kafka")
@dataclass(frozen=True, kw_only=True)
class ConnectionOptions:
    """Where Kafka is and how to log in. No option takes a secret, which `ps` would show.

    Parameters
    ----------
    broker
        Host and port. Put commas between several.
    prefix
        What the topics' names start with.
    tls
        Encrypt the connection. On by default when there is a user name or a certificate.
    tls_ca
        PEM file of the authorities to trust, in place of the system's.
    tls_cert
        PEM file of this client's certificate, for brokers that ask for one.
    tls_key
        PEM file of that certificate's key.
    sasl_mechanism
        How to log in.
    sasl_username
        Whom to log in as. The password comes from MASTERY_SASL_PASSWORD or a file.
    sasl_password_file
        File that holds the password.
    """

    broker: str = Connection.broker
    prefix: str = Connection.prefix
    tls: Annotated[bool | None, Parameter(negative="--no-tls")] = None
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    sasl_mechanism: Mechanism = Connection.sasl_mechanism
    sasl_username: str | None = None
    sasl_password_file: Path | None = None

    def connection(self) -> Connection:
        return Connection.from_environment(**asdict(self))


# The default of a command's parameter: `kafka: ConnectionOptions = LOCAL_KAFKA`.
LOCAL_KAFKA = ConnectionOptions()
