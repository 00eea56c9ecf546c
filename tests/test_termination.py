"""A command that is told to end does so, whatever it is doing at that moment."""

import asyncio
import os
import re
import socket
import subprocess
import sys
import threading

import pytest
from rich.console import Console

from mastery.cli.connection_options import ConnectionOptions
from mastery.cli.export import export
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

def compilation():
    garbage_collection()
    raise RuntimeError("no compiled object yet")

def long_fit():
    from mastery.batch.threads import in_threads
    def fit(_):
        # Again, since Python misses a signal that comes just as it begins to wait for a lock.
        while True:
            signal.pthread_kill(threading.main_thread().ident, ending)
            threading.Event().wait(10)
    in_threads(fit, [1])

# A test run in the background starts with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
ending, moment = signal.Signals[sys.argv.pop(1)], globals()[sys.argv.pop(1)]
connection = ConnectionOptions.connection
ConnectionOptions.connection = lambda options: moment() or connection(options)
print("so far", flush=ending is signal.SIGTERM)
main()
"""


@pytest.mark.parametrize(
    ("command", "ending", "moment", "status"),
    [
        ("retrain --every 7d", "SIGTERM", "garbage_collection", 143),
        ("retrain --every 7d", "SIGINT", "garbage_collection", 130),
        ("watch", "SIGTERM", "garbage_collection", 130),
        ("watch", "SIGINT", "compilation", 130),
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
        env=os.environ | {"PYTHONUNBUFFERED": ""},
    )
    assert "Traceback" not in done.stderr
    assert (done.returncode, done.stdout) == (status, "so far\n")


def test_a_reader_that_has_just_connected_lets_an_error_through(connection):
    async def interrupted():
        async with reading(connection):
            raise InputError("the cause")

    with pytest.raises(InputError, match="the cause"):
        asyncio.run(interrupted())


@pytest.mark.parametrize("command", ["worker", "retrain"])
def test_a_containers_command_handles_sigterm_while_it_starts(command):
    with socket.create_server((LOOPBACK, 0)) as silent:
        silent.settimeout(60)
        address = f"{LOOPBACK}:{silent.getsockname()[1]}"
        process = subprocess.Popen([MASTERY, command, "--broker", address])
        with process, silent.accept()[0]:
            process.terminate()
            # Not -15, the default action, which Linux does not take on a container's process 1.
            assert process.wait(60) == 143


def test_an_interrupted_export_puts_everything_away(connection, tmp_path, monkeypatch, capsys):
    before, readers = set(threading.enumerate()), []

    def interrupted(parts, _):
        next(parts)
        readers.extend(t for t in set(threading.enumerate()) - before if "run_forever" in t.name)
        raise KeyboardInterrupt

    monkeypatch.setattr("mastery.schemas.readers.write_log", interrupted)
    monkeypatch.setattr("mastery.cli.export.notes", Console(stderr=True, force_terminal=True))
    monkeypatch.setenv("TERM", "xterm")
    kafka = ConnectionOptions(broker=connection.broker, prefix=connection.prefix)
    # The traceback is kept, so that no generator is closed by being collected.
    with pytest.raises(KeyboardInterrupt) as _kept:
        export(out=tmp_path / "log.csv", kafka=kafka)
    assert re.findall(r"\x1b\[\?25([lh])", capsys.readouterr().err) == ["l", "h"]
    assert [reader.is_alive() for reader in readers] == [False]
