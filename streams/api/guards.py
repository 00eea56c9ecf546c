"""What every request passes through: the checks that keep other sites out, and the errors."""

import logging
import traceback
from http import HTTPStatus

import msgspec
from aiohttp import HttpVersion11, web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from mastery.schemas import InputError
from mastery.streams.api.errors import Problem, RequestError
from mastery.streams.api.listening import is_loopback
from mastery.streams.api.tokens import Tokens

_PROBES = ("/healthz", "/readyz")
_PROXY_HEADERS = ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


def guard(tokens: Tokens) -> Middleware:
    """Return the outermost middleware. No exception gets past it to aiohttp's log."""

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if not tokens and request.path not in _PROBES:
                _check_host(request)
                _check_direct(request)
            _check_site(request)
            response = await handler(request)
        except Exception as error:
            response = _failure(error)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return guarded


def json_response(value: object, status: int = HTTPStatus.OK) -> web.Response:
    """Answer with a struct."""
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json")


def _check_host(request: web.Request) -> None:
    """Another site can point its own name at 127.0.0.1, and so become this one's origin."""
    if not is_loopback(_site(f"http://{request.host}").host):
        raise RequestError(
            HTTPStatus.FORBIDDEN, "Host: a worker with no tokens answers only to localhost"
        )


def _check_direct(request: web.Request) -> None:
    """A stock proxy sets Host to the worker's own address, and would open it to the world."""
    # nginx adds none of the headers, but by default speaks HTTP/1.0 to the server behind it.
    if request.version < HttpVersion11 or any(name in request.headers for name in _PROXY_HEADERS):
        raise RequestError(
            HTTPStatus.FORBIDDEN,
            "a worker with no tokens answers neither through a proxy nor over HTTP/1.0",
        )


def _check_site(request: web.Request) -> None:
    """A link from elsewhere may open the page, which holds no data, and nothing else."""
    origin = request.headers.get("Origin")
    foreign = origin is not None and origin.partition("://")[2] != request.host
    foreign |= request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if foreign and (request.method, request.path) != ("GET", "/"):
        raise RequestError(HTTPStatus.FORBIDDEN, "Origin: pages of other sites may not call this")


def _site(address: str) -> URL:
    try:
        url = URL(address)
        return url if url.host and not url.user else URL()
    except ValueError:
        return URL()


def _failure(error: Exception) -> web.Response:
    headers: dict[str, str] = {}
    if isinstance(error, RequestError):
        status, problem, headers = error.status, error.problem, error.headers
    elif isinstance(error, InputError):
        status, problem = HTTPStatus.BAD_REQUEST, Problem(str(error))
    elif isinstance(error, web.HTTPException):
        status, problem = error.status, Problem(f"{error.reason.lower()}; see /openapi.json")
        headers = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else {}
    else:
        # The frames alone: the message could hold a student's id.
        frames = "".join(traceback.format_tb(error.__traceback__))
        log.error("a request met an unexpected %s\n%s", type(error).__name__, frames)
        status, problem = HTTPStatus.INTERNAL_SERVER_ERROR, Problem("see the worker's log")
    # A message may quote a lone surrogate, which JSON in UTF-8 cannot hold.
    for said, field in ((problem, "error"), *((each, "reason") for each in problem.refused)):
        setattr(said, field, getattr(said, field).encode(errors="backslashreplace").decode())
    response = json_response(problem, status)
    response.headers.update(headers)
    return response
