"""Starts each contender of the throughput benchmark, installing the peers on first use."""

import subprocess
import sys
from functools import cache
from pathlib import Path

from rig import Measured, Worker

from mastery.streams import Connection
from mastery.streams.local.jars import Jar, fetch, maven_mirror
from mastery.streams.local.runtime import kafka_runtime

PEERS = Path(__file__).parent / "peers"
BUILD = Path(__file__).parent.parent.parent / "build" / "peers"

OURS, FAUST = "mastery-tracker", "tutorial Faust"
QUIX, QUIX_ONCE = "Quix Streams", "Quix Streams, exactly once"
STREAMS, BARE = "Kafka Streams", "bare confluent-kafka loop"
NAMES = {"ours": OURS, "faust": FAUST, "quix": QUIX, "quix-once": QUIX_ONCE}
NAMES |= {"streams": STREAMS, "bare": BARE}

_QUIX_VERSION = "3.28.1"
_STREAMS_JARS = [
    Jar(
        "org/apache/kafka/kafka-streams/4.4.0/kafka-streams-4.4.0.jar",
        2446342,
        "6e06548a119adf213121ad2e4fefff6ab4263875b4f761425ace8ea4f5ba04a6",
    ),
    Jar(
        "org/rocksdb/rocksdbjni/10.1.3/rocksdbjni-10.1.3.jar",
        72725808,
        "e7f925287d9fe2574fb7c7a86f7facaa9b8ab602a2eed0e598bf633528121498",
    ),
]


def start(name: str, connection: Connection, folder: Path, model_file: Path) -> Measured:
    """Start a contender on a deployment's submissions, writing to its updates topic."""
    if name == OURS:
        return Worker(connection, folder)
    topics, group = connection.topics, f"{connection.prefix}.peer"
    state = folder / group
    arguments = [connection.broker, topics.submissions, topics.updates, group, model_file, state]
    if name == FAUST:
        command = [sys.executable, PEERS / "on_faust.py", *arguments]
    elif name == STREAMS:
        command = [*_java(), PEERS / "OnKafkaStreams.java", *arguments]
    elif name == BARE:
        command = [_peer_python(), PEERS / "bare_loop.py", *arguments]
    else:
        guarantee = "exactly-once" if name == QUIX_ONCE else "at-least-once"
        command = [_peer_python(), PEERS / "on_quix.py", *arguments, guarantee]
    return Measured(command, folder / f"{group}.log")


@cache
def _peer_python() -> Path:
    python = BUILD / "venv" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", BUILD / "venv"], check=True)
    subprocess.run(
        [python, "-m", "pip", "install", "-q", f"quixstreams=={_QUIX_VERSION}"], check=True
    )
    return python


@cache
def _java() -> list[str]:
    """A JDK with its default compilers and collector, not the local broker's frugal ones."""
    runtime = kafka_runtime()
    jars = runtime.jars + fetch(_STREAMS_JARS, BUILD / "jars", maven_mirror())
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    return [str(runtime.java), quiet, "-cp", ":".join(map(str, jars))]
