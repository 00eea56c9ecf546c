"""A worker's HTTP server."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from mastery.schemas import MasteryError
from mastery.streams.api.bodies import BODY_BYTES
from mastery.streams.api.guards import guard
from mastery.streams.api.routes import add_api, measuring
from mastery.streams.api.tokens import Tokens
from mastery.streams.worker.member import Worker
from mastery.streams.worker.partition_metrics import PartitionMetrics

# Room for three ids of the greatest length, with each character percent-encoded as four bytes.
_REQUEST_LINE_BYTES = 20_000


def application(worker: Worker, tokens: Tokens) -> web.Application:
    """Return the routes."""
    registry = worker.deployment.metrics.registry
    registry.register(PartitionMetrics(worker.owners))

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        if worker.ready:
            return web.Response(text="ready\n")
        return web.Response(
            status=503, text="joining or recovering\n", headers={"Retry-After": "1"}
        )

    async def metrics(_: web.Request) -> web.Response:
        body = generate_latest(registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    middlewares = [measuring(registry), guard(tokens)]
    app = web.Application(middlewares=middlewares, client_max_size=BODY_BYTES)
    add_api(app, worker, tokens)
    app.add_routes(
        [web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", metrics)]
    )
    return app


@asynccontextmanager
async def serving(app: web.Application, host: str, port: int) -> AsyncIterator[None]:
    """Listen while the block runs."""
    # Addresses name students, and aiohttp's error log quotes any request that it cannot parse.
    silent = logging.Logger(__name__, logging.CRITICAL + 1)
    runner = web.AppRunner(
        app, access_log=None, logger=silent, max_line_size=_REQUEST_LINE_BYTES, shutdown_timeout=1
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, OverflowError) as error:
            raise MasteryError(f"cannot listen on {host}:{port}: {error}") from None
        yield
    finally:
        await runner.cleanup()
