"""A command that is told to end does so, whatever it is doing at that moment."""

import socket
import subprocess
import sys

import pytest

from mastery.streams.local.ports import LOOPBACK
from support.commands import MASTERY
from support.workers import kafka_options

# The signal is handled inside a finalizer, as when it arrives during a garbage collection.
SIGNALLED_IN_A_FINALIZER = """
import signal, sys
from mastery.cli.connection_options import ConnectionOptions
from mastery.cli.main import main

# A test run in the background starts with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
ending, connection = signal.Signals[sys.argv.pop(1)], ConnectionOptions.connection

class Garbage:
    def __del__(self):
        signal.raise_signal(ending)

def signalled(options):
    Garbage()
    return connection(options)

ConnectionOptions.connection = signalled
main()
"""


@pytest.mark.parametrize(
    ("command", "ending", "status"),
    [
        ("retrain --every 7d", "SIGTERM", 143),
        ("retrain --every 7d", "SIGINT", 130),
        ("watch", "SIGTERM", 130),
    ],
)
def test_a_signal_during_a_garbage_collection_is_not_lost(connection, command, ending, status):
    program = [sys.executable, "-c", SIGNALLED_IN_A_FINALIZER, ending]
    done = subprocess.run(
        [*program, *command.split(), *kafka_options(connection)],
        capture_output=True,
        text=True,
        check=False,
        timeout=60,
    )
    assert "Traceback" not in done.stderr
    assert done.returncode == status


@pytest.mark.parametrize("command", ["worker", "retrain"])
def test_a_containers_command_handles_sigterm_while_it_starts(command):
    with socket.create_server((LOOPBACK, 0)) as silent:
        address = f"{LOOPBACK}:{silent.getsockname()[1]}"
        process = subprocess.Popen([MASTERY, command, "--broker", address])
        with process, silent.accept()[0]:
            process.terminate()
            # Not -15, the default action, which Linux does not take on a container's process 1.
            assert process.wait() == 143
