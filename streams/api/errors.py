"""The ways in which a request can fail, and the body that says why."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus

from msgspec import Struct


class Refused(Struct):
    """One element of a posted array, counted from 0, and what is wrong with it."""

    index: int
    reason: str


class Problem(Struct, omit_defaults=True):
    """Why a request failed. If a body was refused, `refused` lists its first bad elements."""

    error: str
    refused: list[Refused] = []


class RequestError(Exception):
    """Ends a request with this status."""

    def __init__(
        self,
        status: int,
        error: str,
        *,
        refused: Sequence[Refused] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.status, self.problem = status, Problem(error, list(refused))
        self.headers = dict(headers or {})


def unavailable(why: str) -> RequestError:
    """The same request may succeed in a moment."""
    return RequestError(HTTPStatus.SERVICE_UNAVAILABLE, why, headers={"Retry-After": "1"})
