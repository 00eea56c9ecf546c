"""Finding a partition: in this worker's memory, or on the worker that owns it."""

from collections import defaultdict
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any

import aiohttp
import msgspec
from aiohttp import web
from yarl import URL

from mastery.models.tracker import Tracker
from mastery.schemas import InputError
from mastery.schemas.placement import placement
from mastery.streams.api.errors import Problem, RequestError, unavailable
from mastery.streams.worker.member import Worker

# On a request from another worker: the topic's id, and the partitions to answer for from memory.
_PEER_HEADER = "Mastery-Partitions"
_PEER_SECONDS = 10
_MOVING = "the workers are rebalancing or recovering"


class Partitions:
    """The partitions, as one worker sees them. Whatever is in doubt is unavailable."""

    def __init__(self, worker: Worker) -> None:
        self._worker, self._layout = worker, worker.deployment.layout
        self._session = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=_PEER_SECONDS, sock_connect=2),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"Accept-Encoding": "identity"},
        )

    async def close(self) -> None:
        await self._session.close()

    def of(self, student: str) -> int:
        """Return a student's partition."""
        return placement(student) % self._layout.partitions

    def check_settled(self) -> None:
        """Refuse to go on unless this worker knows who owns what."""
        if self._worker.app.rebalancing or not self._worker.in_group:
            raise unavailable(_MOVING)

    def tracker(self, partition: int) -> Tracker:
        """Return a partition of this worker's. It is good only until the next `await`."""
        self.check_settled()
        owner = self._worker.owners.get(partition)
        if owner is None or owner.ledger is None:
            raise unavailable(_MOVING)
        return owner.ledger.tracker

    def locate(
        self, request: web.Request, partitions: Iterable[int] | None = None
    ) -> tuple[list[int], dict[str, list[int]]]:
        """Split partitions, by default all, into this worker's and each other worker's."""
        self.check_settled()
        if _PEER_HEADER in request.headers:
            # Never passed on again, so two workers that disagree cannot ask each other for ever.
            return self._asked_for(request.headers[_PEER_HEADER]), {}
        history = self._worker.deployment.connection.topics.history
        assignor: Any = self._worker.app.assignor
        owners = {
            partition: url
            for url, topics in assignor.changelog_distribution.items()
            for partition in topics.get(history, ())
        }
        here, elsewhere = [], defaultdict(list)
        for partition in range(self._layout.partitions) if partitions is None else partitions:
            if partition in self._worker.owners:
                here.append(partition)
            elif partition in owners:
                elsewhere[owners[partition]].append(partition)
            else:
                raise unavailable(f"{_MOVING}, or two of them advertise the same address")
        return here, elsewhere

    async def ask(self, url: str, partitions: list[int], request: web.Request) -> bytes:
        """Put a request to another worker, with the caller's own token, and return the body."""
        headers = {_PEER_HEADER: " ".join([self._layout.submissions_id, *map(str, partitions)])}
        if "Authorization" in request.headers:
            headers["Authorization"] = request.headers["Authorization"]
        address = URL(url + request.rel_url.raw_path_qs, encoded=True)
        try:
            async with self._session.get(address, headers=headers, allow_redirects=False) as answer:
                body = await answer.read()
            if answer.status == HTTPStatus.OK and answer.content_type == "application/json":
                return body
            problem = msgspec.json.decode(body, type=Problem)
        except (aiohttp.ClientError, TimeoutError, ValueError, msgspec.DecodeError):
            raise unavailable(f"the worker at {url} does not answer") from None
        if answer.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND):
            raise RequestError(answer.status, problem.error)
        raise unavailable(f"the worker at {url} says: {problem.error}")

    def _asked_for(self, header: str) -> list[int]:
        topic_id, _, listed = header.partition(" ")
        if topic_id != self._layout.submissions_id:
            raise unavailable("this worker serves other topics; check each one's --advertise")
        try:
            return sorted(set(map(int, listed.split(" "))))
        except ValueError:
            raise InputError(f"{_PEER_HEADER}: expected numbers") from None
