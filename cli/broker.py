"""`mastery broker`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import platformdirs
from cyclopts import Parameter
from rich.progress import BarColumn, DownloadColumn, Progress

from mastery.cli.output import notes, say
from mastery.cli.termination import interrupt_on_termination
from mastery.streams.local import KafkaRuntime, LocalBroker, kafka_runtime

# Not from MASTERY_PORT, which would put a worker on the same port.
Port = Annotated[int, Parameter(allow_config=False, env_var="MASTERY_KAFKA_PORT")]


def broker(*, port: Port = 9092, data_dir: Path | None = None) -> None:
    """Run a single-node Apache Kafka on loopback, until Ctrl-C.

    Parameters
    ----------
    port
        The port that clients connect to.
    data_dir
        Where the topics are kept from one run to the next. By default, in the user's data folder.
    """
    interrupt_on_termination()
    folder = data_dir or platformdirs.user_data_path("mastery-tracker") / "broker"
    node = LocalBroker(folder, port=port, runtime=runtime_with_progress())
    say(f"Starting Kafka, with its data in {node.data_dir}")
    with suppress(KeyboardInterrupt), node:
        print(f"Kafka is ready on {node.address}", flush=True)
        node.process.wait()
        raise node.failure()


def runtime_with_progress() -> KafkaRuntime:
    """Get Java and Kafka's jars, with a progress bar if any must be fetched."""
    bar = Progress("Fetching Apache Kafka, once", BarColumn(), DownloadColumn(), console=notes)
    task = bar.add_task("")

    def show(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()

    try:
        return kafka_runtime(show)
    finally:
        if bar.live.is_started:
            bar.stop()
