"""Puts the API and the pages on a worker's server."""

import time
from collections.abc import AsyncIterator
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from prometheus_client import CollectorRegistry, Counter, Histogram

from mastery.reports.teacher.pages import served_page
from mastery.streams.api import openapi
from mastery.streams.api.call import Call
from mastery.streams.api.operations import OPERATIONS, Operation
from mastery.streams.api.partitions import Partitions
from mastery.streams.api.queries import parsed
from mastery.streams.api.sender import Sender
from mastery.streams.api.tokens import Tokens
from mastery.streams.worker.member import Worker

_SECONDS_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 10)


def add_api(app: web.Application, worker: Worker, tokens: Tokens) -> None:
    """Add the operations, and the two documents that need no token, as they hold no data."""
    partitions, sender = Partitions(worker), Sender(worker.deployment.connection)
    page, policy = served_page()
    description = openapi.FILE.read_bytes()

    def route(operation: Operation) -> web.RouteDef:
        shape = operation.query

        async def handle(request: web.Request) -> web.Response:
            authorization = request.headers.get("Authorization", "")
            scope = tokens.scope(authorization, operation.access, scheme=operation.scheme)
            call = Call(request, scope, partitions, worker.deployment.models, sender)
            return await operation.handler(call, parsed(request.rel_url.raw_query_string, shape))

        return web.route(operation.method, operation.path, handle, name=operation.name)

    async def pages(_: web.Request) -> web.Response:
        headers = {"Content-Security-Policy": policy}
        return web.Response(text=page, content_type="text/html", headers=headers)

    async def describe(_: web.Request) -> web.Response:
        return web.Response(body=description, content_type="application/json")

    async def closing(_: web.Application) -> AsyncIterator[None]:
        yield
        await partitions.close()

    app.add_routes([web.get("/", pages), web.get("/openapi.json", describe)])
    app.add_routes(map(route, OPERATIONS))
    app.cleanup_ctx.append(closing)


def measuring(registry: CollectorRegistry) -> Middleware:
    """Count and time the operations. A label is never taken from a request."""
    requests = Counter(
        "mastery_http_requests", "API requests.", ("operation", "status"), registry=registry
    )
    seconds = Histogram(
        "mastery_http_request_seconds",
        "Time to answer an API request.",
        ("operation",),
        registry=registry,
        buckets=_SECONDS_BUCKETS,
    )
    for operation in OPERATIONS:
        for status in (operation.status, HTTPStatus.SERVICE_UNAVAILABLE):
            requests.labels(operation.name, int(status))

    @web.middleware
    async def measured(request: web.Request, handler: Handler) -> web.StreamResponse:
        started = time.perf_counter()
        response = await handler(request)
        if name := request.match_info.route.name:
            requests.labels(name, response.status).inc()
            seconds.labels(name).observe(time.perf_counter() - started)
        return response

    return measured
