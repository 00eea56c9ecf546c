"""A command that is told to end does so, whatever it is doing at that moment."""

import asyncio
import socket
import subprocess
import sys

import pytest

from mastery.schemas import InputError
from mastery.streams.local.ports import LOOPBACK
from mastery.streams.range_reader import reading
from support.commands import MASTERY
from support.workers import kafka_options

# Each of these moments comes as the command is about to connect.
SIGNALLED = """
import signal, sys, threading
from mastery.cli.connection_options import ConnectionOptions
from mastery.cli.main import main

def garbage_collection():
    class Garbage:
        def __del__(self):
            signal.raise_signal(ending)
    Garbage()

def long_fit():
    from mastery.batch.threads import in_threads
    def fit(_):
        signal.pthread_kill(threading.main_thread().ident, ending)
        threading.Event().wait()
    in_threads(fit, [1])

# A test run in the background starts with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
ending, moment = signal.Signals[sys.argv.pop(1)], globals()[sys.argv.pop(1)]
connection = ConnectionOptions.connection
ConnectionOptions.connection = lambda options: moment() or connection(options)
main()
"""


@pytest.mark.parametrize(
    ("command", "ending", "moment", "status"),
    [
        ("retrain --every 7d", "SIGTERM", "garbage_collection", 143),
        ("retrain --every 7d", "SIGINT", "garbage_collection", 130),
        ("watch", "SIGTERM", "garbage_collection", 130),
        ("retrain", "SIGINT", "long_fit", 130),
    ],
)
def test_a_signal_ends_a_command_at_an_awkward_moment(connection, command, ending, moment, status):
    program = [sys.executable, "-c", SIGNALLED, ending, moment]
    done = subprocess.run(
        [*program, *command.split(), *kafka_options(connection)],
        capture_output=True,
        text=True,
        check=False,
        timeout=60,
    )
    assert "Traceback" not in done.stderr
    assert done.returncode == status


def test_a_reader_that_has_just_connected_lets_an_error_through(connection):
    async def interrupted():
        async with reading(connection):
            raise InputError("the cause")

    with pytest.raises(InputError, match="the cause"):
        asyncio.run(interrupted())


@pytest.mark.parametrize("command", ["worker", "retrain"])
def test_a_containers_command_handles_sigterm_while_it_starts(command):
    with socket.create_server((LOOPBACK, 0)) as silent:
        address = f"{LOOPBACK}:{silent.getsockname()[1]}"
        process = subprocess.Popen([MASTERY, command, "--broker", address])
        with process, silent.accept()[0]:
            process.terminate()
            # Not -15, the default action, which Linux does not take on a container's process 1.
            assert process.wait() == 143
