"""Apache Kafka on loopback: one node, or a cluster of several."""

import fcntl
import os
import re
import secrets
import time
from collections.abc import Mapping
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import Self

from mastery.schemas.errors import InputError, MasteryError
from mastery.streams.local.ports import LOOPBACK, free_port, is_free
from mastery.streams.local.processes import TetheredProcess
from mastery.streams.local.runtime import KafkaRuntime, kafka_runtime

Settings = Mapping[str, str | int | Path]

_STARTED = "Kafka Server started"
_START_SECONDS = 180
_CAUSE = re.compile(
    r"^(?:Caused by: |Exception in thread \S+ )?[\w.]+(?:Exception|Error): (.+)", re.M
)
_PORTS = range(1, 65_536)


class LocalBroker:
    """One Kafka node. It can be stopped or killed, and started again on the same port and data.

    `settings` are Kafka's own broker settings, and replace ours of the same name.
    """

    def __init__(
        self,
        data_dir: str | os.PathLike[str],
        *,
        port: int | None = None,
        settings: Settings | None = None,
        runtime: KafkaRuntime | None = None,
    ) -> None:
        if port is not None and port not in _PORTS:
            raise InputError(f"port: expected 1 to {_PORTS[-1]}, got {port}")
        self.data_dir = Path(data_dir).absolute()
        self.port = port or free_port()
        self.settings = dict(settings or {})
        self.runtime = runtime or kafka_runtime()
        self.log = self.data_dir / "kafka.log"
        self._controller = f"{LOOPBACK}:{free_port()}"
        self._cluster_id = secrets.token_hex(11)
        self._nodes = [self]
        self._process: TetheredProcess | None = None
        self._held = ExitStack()

    @property
    def address(self) -> str:
        """The host and port that clients connect to."""
        return f"{LOOPBACK}:{self.port}"

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.running

    @property
    def process(self) -> TetheredProcess:
        """The Java process, as last started."""
        if self._process is None:
            raise MasteryError("the broker has not been started")
        return self._process

    def start(self, *, wait: bool = True) -> None:
        """Start the node, unless it is running, and wait until it serves clients."""
        try:
            if not self.running:
                self._launch()
            if wait:
                self._await_start()
        except BaseException:
            self.kill()
            raise

    def stop(self) -> None:
        """Shut the node down cleanly."""
        with self._held:
            if self._process:
                self._process.stop()

    def kill(self) -> None:
        """End the node at once, as a crash would."""
        self._held.close()

    def failure(self) -> MasteryError:
        """Describe why the node has stopped."""
        output = self.process.output().strip()
        causes = _CAUSE.findall(output) or output.splitlines() or ["it gave no reason"]
        return MasteryError(f"Kafka stopped: {causes[-1].strip()} (its log is {self.log})")

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _launch(self) -> None:
        self._held.close()
        if not is_free(self.port):
            raise MasteryError(f"cannot listen on port {self.port}: it is in use, or reserved")
        # The topics hold students' records.
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock_data_dir()
        properties = self.data_dir / "server.properties"
        properties.touch(mode=0o600)
        properties.write_text(self._properties())
        topics = self.data_dir / "topics"
        topics.mkdir(mode=0o700, exist_ok=True)
        if not (topics / "meta.properties").exists():
            self._run("kafka.tools.StorageTool", "format", "-t", self._cluster_id, "-c", properties)
            if self.process.wait():
                raise self.failure()
        self._run("kafka.Kafka", properties)

    def _run(self, main_class: str, *arguments: str | Path) -> None:
        self._process = TetheredProcess(self.runtime.command(main_class, *arguments), self.log)
        self._held.callback(self._process.kill)

    def _lock_data_dir(self) -> None:
        folder = os.open(self.data_dir, os.O_RDONLY)
        self._held.callback(os.close, folder)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise MasteryError(f"another broker is using {self.data_dir}") from None

    def _await_start(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while _STARTED not in self.process.output():
            if not self.running:
                raise self.failure()
            if time.monotonic() > deadline:
                raise MasteryError(f"Kafka did not start in {_START_SECONDS} s; see {self.log}")
            time.sleep(0.05)

    def _properties(self) -> str:
        voters = (f"{number}@{node._controller}" for number, node in enumerate(self._nodes, 1))
        replicas = min(len(self._nodes), 3)
        settings: Settings = {
            "node.id": self._nodes.index(self) + 1,
            "log.dirs": self.data_dir / "topics",
            "listeners": f"CLIENT://{self.address},CONTROLLER://{self._controller}",
            "controller.quorum.voters": ",".join(voters),
            "offsets.topic.replication.factor": replicas,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": max(replicas - 1, 1),
            **self.settings,
        }
        lines = [f"{name}={_escaped(str(value))}\n" for name, value in settings.items()]
        return files(__package__).joinpath("server.properties").read_text() + "".join(lines)


class LocalCluster:
    """Several nodes, each both broker and controller. Three of them survive the loss of one."""

    def __init__(
        self,
        data_dir: str | os.PathLike[str],
        *,
        nodes: int = 3,
        settings: Settings | None = None,
        runtime: KafkaRuntime | None = None,
    ) -> None:
        runtime = runtime or kafka_runtime()
        self.brokers = [
            LocalBroker(Path(data_dir, f"node-{number}"), settings=settings, runtime=runtime)
            for number in range(1, nodes + 1)
        ]
        for broker in self.brokers:
            broker._nodes, broker._cluster_id = self.brokers, self.brokers[0]._cluster_id

    @property
    def address(self) -> str:
        """Every node's host and port, with commas between."""
        return ",".join(broker.address for broker in self.brokers)

    def start(self) -> None:
        """Start the nodes that are not running. None can serve until most of them are up."""
        try:
            for broker in self.brokers:
                broker.start(wait=False)
            for broker in self.brokers:
                broker.start()
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        """End every node. The last could not stop cleanly anyway, with no quorum left to tell."""
        for broker in self.brokers:
            broker.kill()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


def _escaped(value: str) -> str:
    """Spell a value for Java, which reads properties as Latin-1 with UTF-16 escapes."""
    return re.sub(
        r"[^ -~]|\\",
        lambda found: "\\u" + found[0].encode("utf-16-be").hex(":", 2).replace(":", "\\u"),
        value,
    )
