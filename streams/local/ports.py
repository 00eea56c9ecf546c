"""Ports for servers on this machine."""

import secrets
import socket
from itertools import count

LOOPBACK = "127.0.0.1"

# Below the ports that the system gives to outgoing connections, one of which could otherwise
# take a server's port while it restarts.
_QUIET_PORTS = range(12_000, 32_000)
# In turn, since a port looks free until its server has started, which can take seconds.
_turns = count(secrets.randbelow(len(_QUIET_PORTS)))


def is_free(port: int) -> bool:
    """Tell whether a server could listen on this loopback port now."""
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def free_port() -> int:
    """Return a loopback port on which nothing listens."""
    while not is_free(port := _QUIET_PORTS[next(_turns) % len(_QUIET_PORTS)]):
        pass
    return port
