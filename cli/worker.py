"""`mastery worker`."""

import asyncio
import logging
import os
import sys
from pathlib import Path

from mastery.cli.connection_options import LOCAL_KAFKA, ConnectionOptions
from mastery.cli.termination import exit_on_termination
from mastery.schemas import MasteryError


def worker(
    *,
    host: str = "127.0.0.1",
    port: int = 6066,
    advertise: str | None = None,
    tokens_file: Path | None = None,
    partitions: int | None = None,
    replication: int | None = None,
    skip_lost_input: bool = False,
    kafka: ConnectionOptions = LOCAL_KAFKA,
) -> None:
    """Run a worker, which turns submissions into mastery events. Start more to share the load.

    Parameters
    ----------
    host
        The address to listen on. Any but loopback needs tokens: MASTERY_READ_TOKEN and
        MASTERY_WRITE_TOKEN, or a file.
    port
        Where to serve the pages, the API, /metrics, /healthz and /readyz.
    advertise
        The URL at which other workers reach this one. Default: its own address and port.
    tokens_file
        TOML file of tokens, each of which may be limited to a course or a class.
    partitions
        Partitions of new topics, and so the most workers that can share them. Default: 12.
    replication
        Copies of each partition of new topics. Default: 3, or as many as there are brokers.
    skip_lost_input
        Go on even though Kafka has deleted submissions that no worker read.
    """
    # Until the worker is about to join its group, and takes the signal over.
    exit_on_termination()

    from mastery.streams.api.listening import Listening
    from mastery.streams.api.tokens import Tokens
    from mastery.streams.topics import ensure_topics

    listening = Listening(host, port, advertise, Tokens.load(tokens_file))
    connection = kafka.connection()
    layout = ensure_topics(connection, partitions=partitions, replication=replication)

    from mastery.streams.worker.service import serve

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("mastery").setLevel(logging.INFO)
    # Faust's services log each start and stop under the module of our subclasses.
    logging.getLogger("mastery.streams.engine").setLevel(logging.ERROR)
    # These report every retry, many times a second. What comes of the retries is logged by us.
    for retrying in ("aiokafka", "asyncio"):
        logging.getLogger(retrying).setLevel(logging.CRITICAL)
    status = 0
    try:
        work = serve(connection, layout, listening, skip_lost_input=skip_lost_input)
        asyncio.new_event_loop().run_until_complete(work)
    except MasteryError as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        status = 1
    # With the broker gone, Faust's consumer thread may never end, and Python would wait for it.
    os._exit(status)
