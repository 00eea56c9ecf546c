"""From a posted body to events. A body is taken whole, or refused whole."""

import asyncio
import uuid
from collections.abc import Callable, Sequence
from http import HTTPStatus
from itertools import filterfalse
from typing import Any, NamedTuple

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from mastery.schemas import InputError, Submission, limits
from mastery.schemas.clock import untimely
from mastery.schemas.decoding import Input, Refusal, decode_record, shown
from mastery.schemas.readers.quiz_totals import total_among
from mastery.schemas.readers.xapi import from_statement
from mastery.schemas.submission import new_event_id
from mastery.streams.api.errors import Refused, RequestError

BODY_BYTES = 4 * 1024 * 1024

_BODY_SECONDS = 60
_MOST_REFUSALS_LISTED = 100
# A longer body is decoded on a thread, so that the event loop goes on tracking.
_QUICK_BYTES = 32 * 1024


class Posted(NamedTuple):
    """A body's events, and the id of each of its elements."""

    events: list[Input]
    ids: list[str | None]


async def read_body(request: web.Request, decode: Callable[[bytes], Posted]) -> Posted:
    """Receive and decode a body."""
    # A form on another site can post any text, but cannot give it one of these types.
    if request.content_type != "application/json" and not request.content_type.endswith("+json"):
        expected = "Content-Type: expected application/json"
        raise RequestError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, expected)
    too_large = RequestError(
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"body: over the limit of {BODY_BYTES:,} bytes"
    )
    if (request.content_length or 0) > BODY_BYTES:
        raise too_large
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            body = (await request.read()).removeprefix(b"\xef\xbb\xbf")
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except TimeoutError:
        late = f"body: not received in {_BODY_SECONDS} s"
        raise RequestError(HTTPStatus.REQUEST_TIMEOUT, late) from None
    except (web.RequestPayloadError, HttpProcessingError, OSError):
        raise InputError("body: cut short, or not encoded as its headers say") from None
    return decode(body) if len(body) <= _QUICK_BYTES else await asyncio.to_thread(decode, body)


def submissions(body: bytes) -> Posted:
    """Read what a record on the submissions topic may hold."""
    decoded = decode_record(body)
    posted, refused = Posted([], []), []
    for index, event in enumerate(decoded if isinstance(decoded, list) else [decoded]):
        if isinstance(event, Refusal):
            refused.append(Refused(index, event.reason))
        # The tracker would reject it later, when the sender is no longer there to be told.
        elif reason := untimely(event):
            refused.append(Refused(index, reason))
        else:
            if isinstance(event, Submission) and event.event_id is None:
                event.event_id = new_event_id()
            posted.events.append(event)
            posted.ids.append(getattr(event, "event_id", None))
    _refuse(refused)
    return posted


def statements(body: bytes, course: str, statement_id: str | None = None) -> Posted:
    """Read an xAPI statement or an array of them. Those that report no answer give no event."""
    try:
        decoded = msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"body: not valid JSON: {error}") from None
    elements = decoded if isinstance(decoded, list) and not statement_id else [decoded]
    if len(elements) > limits.SUBMISSIONS_IN_A_RECORD:
        raise InputError(f"body: over {limits.SUBMISSIONS_IN_A_RECORD:,} statements")
    posted, refused = Posted([], []), []
    for index, element in enumerate(elements):
        try:
            statement = _identified(element, statement_id)
            for event in from_statement(statement, course=course):
                if reason := untimely(event):
                    raise InputError(reason)
                posted.events.append(event)
            posted.ids.append(statement["id"])
        except InputError as error:
            refused.append(Refused(index, str(error)))
    _refuse(refused)
    return Posted(list(filterfalse(total_among(posted.events), posted.events)), posted.ids)


def _identified(element: Any, statement_id: str | None) -> dict[str, Any]:
    """Return the statement with an id. Learning Locker may wrap it in a document of its own."""
    statement = element.get("statement", element) if isinstance(element, dict) else element
    if not isinstance(statement, dict):
        raise InputError(f"statement: expected a JSON object, got {shown(statement)}")
    own = statement.get("id") or statement_id or str(uuid.uuid4())
    if not isinstance(own, str):
        raise InputError(f"id: expected text, got {shown(own)}")
    if statement_id and own.lower() != statement_id.lower():
        raise InputError("id: differs from statementId")
    return statement | {"id": own}


def _refuse(refused: Sequence[Refused]) -> None:
    if refused:
        more = f" (and {len(refused) - 1:,} more)" if len(refused) > 1 else ""
        raise RequestError(
            HTTPStatus.BAD_REQUEST,
            f"{refused[0].reason}{more}; nothing was sent",
            refused=refused[:_MOST_REFUSALS_LISTED],
        )
