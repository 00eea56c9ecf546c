"""A worker's HTTP server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from mastery.schemas import MasteryError
from mastery.streams.worker.member import Worker


def application(worker: Worker) -> web.Application:
    """Return the routes."""

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        if worker.ready:
            return web.Response(text="ready\n")
        return web.Response(
            status=503, text="joining or recovering\n", headers={"Retry-After": "1"}
        )

    async def metrics(_: web.Request) -> web.Response:
        worker.deployment.metrics.measure(worker)
        body = generate_latest(worker.deployment.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes(
        [web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", metrics)]
    )
    return app


@asynccontextmanager
async def serving(app: web.Application, host: str, port: int) -> AsyncIterator[None]:
    """Listen while the block runs. There is no access log: addresses may name students."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, OverflowError) as error:
            raise MasteryError(f"cannot listen on {host}:{port}: {error}") from None
        yield
    finally:
        await runner.cleanup()
