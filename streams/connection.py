"""How to reach Kafka, and which topics are ours. Set once, for every client."""

import logging
import os
import re
import ssl
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, get_args

from mastery.schemas.errors import InputError

Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]

_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::(?P<port>\d{1,5}))?", re.ASCII)
_PREFIX = re.compile(r"[\w.-]{1,200}", re.ASCII)
_DEFAULT_PORT = 9092
_LAST_PORT = 65_535
# At the debug level these print every request, and a PLAIN login is one.
_WIRE_LOGGERS = ("kafka.protocol.parser", "kafka.net.connection", "aiokafka.conn")


class Topics(NamedTuple):
    """The names of one deployment's topics."""

    submissions: str
    updates: str
    rejected: str
    models: str
    history: str


class _Secret(str):
    """kafka-python logs the repr of its settings at the debug level."""

    def __repr__(self) -> str:
        return "'***'"


@dataclass(frozen=True)
class Connection:
    """Where Kafka is, how to log in, and the prefix of the topics.

    `broker` is host:port, or several with commas between. TLS is on as soon as there is a user
    name or a certificate, unless `tls` is False, so no password is sent in the clear by default.
    """

    broker: str = "localhost:9092"
    prefix: str = "mastery"
    tls: bool | None = None
    tls_ca: str | Path | None = None
    tls_cert: str | Path | None = None
    tls_key: str | Path | None = None
    sasl_mechanism: Mechanism = "SCRAM-SHA-512"
    sasl_username: str | None = None
    sasl_password: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        _ = self.servers
        if not _PREFIX.fullmatch(self.prefix):
            allowed = "up to 200 letters, digits, dots, dashes and underscores"
            raise InputError(f"prefix: expected {allowed}, got {self.prefix!r}")
        if self.sasl_mechanism not in get_args(Mechanism):
            known = ", ".join(get_args(Mechanism))
            raise InputError(
                f"sasl_mechanism: expected one of {known}, got {self.sasl_mechanism!r}"
            )
        if self.sasl_username and not self.sasl_password:
            sources = "MASTERY_SASL_PASSWORD or MASTERY_SASL_PASSWORD_FILE"
            raise InputError(f"sasl_password: missing; set {sources}")
        if self.sasl_password and not self.sasl_username:
            raise InputError("sasl_username: missing, though there is a password")
        if self.tls_key and not self.tls_cert:
            raise InputError("tls_cert: missing, though tls_key is given")

    @classmethod
    def from_environment(cls, **given: Any) -> Self:
        """Read the MASTERY_* variables that the commands read. What is given here wins."""
        names = [setting.name for setting in fields(cls)] + ["sasl_password_file"]
        settings: dict[str, Any] = {
            name: value for name in names if (value := os.environ.get(f"MASTERY_{name.upper()}"))
        }
        if "tls" in settings:
            settings["tls"] = settings["tls"].lower() not in ("0", "f", "false", "n", "no")
        settings |= {name: value for name, value in given.items() if value is not None}
        password_file = settings.pop("sasl_password_file", None)
        if password_file and not given.get("sasl_password"):
            password = Path(password_file).read_text("utf-8-sig", errors="replace")
            settings["sasl_password"] = password.rstrip("\r\n")
        return cls(**settings)

    @property
    def topics(self) -> Topics:
        return Topics(*(f"{self.prefix}.{name}" for name in Topics._fields))

    @property
    def servers(self) -> list[str]:
        """Each bootstrap server, as host:port."""
        servers = []
        for address in map(str.strip, self.broker.split(",")):
            found = _ADDRESS.fullmatch(address)
            if not found or int(found["port"] or 0) > _LAST_PORT:
                # What comes before an @ may be a password.
                shown = re.sub(r".*@", "...@", self.broker)
                raise InputError(f"broker: expected host:port, got {shown!r}")
            servers.append(address if found["port"] else f"{address}:{_DEFAULT_PORT}")
        return servers

    @property
    def encrypted(self) -> bool:
        implied = self.sasl_username or self.tls_ca or self.tls_cert
        return bool(implied if self.tls is None else self.tls)

    def client_settings(self) -> dict[str, Any]:
        """Return the keyword arguments for any client of kafka-python's or aiokafka's."""
        transport = "SSL" if self.encrypted else "PLAINTEXT"
        arguments: dict[str, Any] = {
            "bootstrap_servers": self.servers,
            "security_protocol": f"SASL_{transport}" if self.sasl_username else transport,
        }
        if self.encrypted:
            arguments["ssl_context"] = self._tls_context()
        if self.sasl_username:
            arguments["sasl_mechanism"] = self.sasl_mechanism
            arguments["sasl_plain_username"] = self.sasl_username
            arguments["sasl_plain_password"] = _Secret(self.sasl_password)
            for logger in _WIRE_LOGGERS:
                logging.getLogger(logger).addFilter(_is_above_debug)
        return arguments

    def _tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.tls_ca)
        except OSError as error:
            raise InputError(f"tls_ca: no PEM certificates in {self.tls_ca}: {error}") from None
        if self.tls_cert:
            try:
                # With no passphrase at all, OpenSSL would stop to ask for one on the terminal.
                passphrase = os.environ.get("MASTERY_TLS_KEY_PASSWORD", "")
                context.load_cert_chain(self.tls_cert, self.tls_key, passphrase)
            except OSError as error:
                problem = f"cannot load {self.tls_cert} with its key: {error}"
                raise InputError(f"tls_cert: {problem}") from None
        return context


def _is_above_debug(record: logging.LogRecord) -> bool:
    return record.levelno > logging.DEBUG


def as_connection(connection: Connection | str | None) -> Connection:
    """Take a connection as it is. An address, or nothing, is completed from the environment."""
    if isinstance(connection, Connection):
        return connection
    return Connection.from_environment(broker=connection)
