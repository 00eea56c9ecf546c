"""`mastery broker`."""

from contextlib import suppress
from pathlib import Path

import platformdirs
from rich.progress import BarColumn, DownloadColumn, Progress

from mastery.cli.output import notes, say
from mastery.cli.termination import interrupt_on_termination
from mastery.streams.local import KafkaRuntime, LocalBroker, kafka_runtime


# Not `--port`, whose variable MASTERY_PORT would put a worker on the same port.
def broker(*, kafka_port: int = 9092, data_dir: Path | None = None) -> None:
    """Run a single-node Apache Kafka on loopback, until Ctrl-C.

    Parameters
    ----------
    kafka_port
        The port that clients connect to.
    data_dir
        Where the topics are kept from one run to the next. By default, in the user's data folder.
    """
    interrupt_on_termination()
    folder = data_dir or platformdirs.user_data_path("mastery-tracker") / "broker"
    node = LocalBroker(folder, port=kafka_port, runtime=runtime_with_progress())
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
