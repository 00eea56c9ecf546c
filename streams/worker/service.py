"""Runs a worker as a process: its topics, its server, its signals and its log."""

import asyncio
import gc
import logging
import signal
import traceback

from mastery.schemas import MasteryError
from mastery.streams.api.listening import Listening
from mastery.streams.connection import Connection
from mastery.streams.model_shelf import ModelShelf
from mastery.streams.range_reader import reading
from mastery.streams.topics import Layout
from mastery.streams.worker.deployment import Deployment
from mastery.streams.worker.member import Worker
from mastery.streams.worker.warming import warm_up
from mastery.streams.worker.web import application, serving

# A batch makes many short-lived objects and no cycles, so frequent collection only costs time.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000

log = logging.getLogger(__name__)


async def serve(
    connection: Connection, layout: Layout, listening: Listening, *, skip_lost_input: bool = False
) -> None:
    """Work until SIGTERM or SIGINT."""
    url = listening.url(connection)
    warm_up()
    gc.collect()
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    async with reading(connection) as reader:
        models = ModelShelf(reader, connection.topics.models)
        deployment = Deployment(connection, layout, reader, models, skip_lost_input)
        worker = Worker(deployment, url=url)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, worker.stop)
        async with serving(application(worker, listening.tokens), listening.host, listening.port):
            log.info("listening on %s", url)
            try:
                await worker.run()
            except MasteryError:
                raise
            except Exception as error:
                # The frames alone: the message of a KeyError, say, could be a student's id.
                log.error("%s", "".join(traceback.format_tb(error.__traceback__)))
                raise MasteryError(f"the worker met an unexpected {type(error).__name__}") from None
    log.info("stopped")
