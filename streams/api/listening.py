"""Where a worker listens, and where the other workers find it."""

import ipaddress
import socket
from dataclasses import dataclass, field

from yarl import URL

from mastery.schemas import InputError
from mastery.streams.api.tokens import Tokens
from mastery.streams.connection import Connection

_LAST_PORT = 65_535


@dataclass(frozen=True)
class Listening:
    """A worker's address. It cannot be made open to other machines without tokens."""

    host: str = "127.0.0.1"
    port: int = 6066
    advertise: str | None = None
    tokens: Tokens = field(default_factory=Tokens)

    def __post_init__(self) -> None:
        if not 0 < self.port <= _LAST_PORT:
            raise InputError(f"--port: expected 1 to {_LAST_PORT}, got {self.port}")
        advertised = self.host if self.advertise is None else _origin(self.advertise).host
        for option, host in (("--host", self.host), ("--advertise", advertised)):
            if not self.tokens and not is_loopback(host):
                raise InputError(
                    f"{option}: {host!r} is not loopback, so the API needs tokens: set "
                    "MASTERY_READ_TOKEN and MASTERY_WRITE_TOKEN, or give --tokens-file"
                )

    def url(self, connection: Connection) -> str:
        """Return the address to give to the other workers."""
        if self.advertise:
            return str(_origin(self.advertise))
        everywhere = {"": socket.AF_UNSPEC, "0.0.0.0": socket.AF_INET, "::": socket.AF_INET6}
        host = self.host
        if host in everywhere:
            host = _address_towards(connection.servers[0], everywhere[host])
        return str(URL.build(scheme="http", host=host, port=self.port))


def is_loopback(host: str | None) -> bool:
    """Whether a name or address can only mean this machine. No name is looked up."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _origin(address: str) -> URL:
    try:
        url = URL(address)
        if url.scheme in ("http", "https") and url.host and url.origin() / "" == url / "":
            return url.origin()
    except ValueError:
        pass
    raise InputError("--advertise: expected http://host:port, with no user name or path")


def _address_towards(server: str, family: int) -> str:
    """Workers all reach Kafka, so they most likely share that network. Nothing is sent."""
    host, _, port = server.rpartition(":")
    try:
        found, *_, address = socket.getaddrinfo(host.strip("[]"), port, family)[0]
        with socket.socket(found, socket.SOCK_DGRAM) as route:
            route.connect(address)
            return str(route.getsockname()[0])
    except OSError as error:
        raise InputError(f"cannot tell this worker's address ({error}); give --advertise") from None
