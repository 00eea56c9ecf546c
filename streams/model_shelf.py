"""Follows the models topic, and holds each course's current model."""

import asyncio
import time
from typing import NamedTuple

from mastery.models.model import Model
from mastery.schemas import InputError
from mastery.streams.model_log import ModelLog, Published, model_file
from mastery.streams.range_reader import RangeReader

_ABANDONED_AFTER_SECONDS = 30


class Current(NamedTuple):
    """The latest version of a course's model that this release can read."""

    model: Model
    published: Published


class ModelShelf:
    """The published models. Earlier versions are read again when they are asked for."""

    def __init__(self, reader: RangeReader, topic: str) -> None:
        self.log = ModelLog()
        self.current: dict[str, Current] = {}
        # Goes up whenever `current` changes.
        self.changes = 0
        self._reader, self._topic = reader, topic
        self._offset = 0
        self._judged: dict[str, int] = {}
        self._judged_offset = 0
        self._refusals: list[str] = []
        self._turn = asyncio.Lock()

    async def scan(self) -> None:
        """Bring `log` up to date, without opening any model."""
        end = await self._reader.end_of(self._topic, 0)
        if end <= self._offset:
            return
        async with self._reader.read(self._topic, 0, self._offset, end) as batches:
            async for records in batches:
                for record in records:
                    self.log.add(record)
                    self._offset = record.offset + 1
        self._offset = end

    async def catch_up(self) -> None:
        """Make `current` reflect every model whose publishing had ended before this call."""
        async with self._turn:
            await self.scan()
            if self._judged_offset < self._offset:
                for course, versions in self.log.versions.items():
                    await self._choose(versions[self._judged.get(course, 0) :])
                    self._judged[course] = len(versions)
                self._judged_offset = self._offset

    def take_refusals(self) -> list[str]:
        """Return why each model since the last call was refused."""
        refusals, self._refusals = self._refusals, []
        return self.log.take_refusals(time.time() - _ABANDONED_AFTER_SECONDS) + refusals

    async def version(self, course: str, version: int) -> Model:
        """Return one version of a course's model. Version 0 is having none."""
        current, versions = self.current.get(course), self.log.versions.get(course, [])
        if current and current.published.version == version:
            return current.model
        if not 0 <= version <= len(versions):
            raise InputError(f"course {course!r} has no model version {version}")
        return await self.open(versions[version - 1]) if version else Model(course=course)

    async def open(self, published: Published) -> Model:
        """Read a model, published or held."""
        offsets = published.offsets
        async with self._reader.read(self._topic, 0, offsets[0], offsets[-1] + 1) as batches:
            parts = [
                r.value or b"" async for batch in batches for r in batch if r.offset in offsets
            ]
        model = await asyncio.to_thread(Model.from_bytes, model_file(parts))
        if model.course != published.course:
            raise InputError(f"it is a model of {model.course!r}")
        return model

    async def _choose(self, candidates: list[Published]) -> None:
        for published in reversed(candidates):
            try:
                self.current[published.course] = Current(await self.open(published), published)
            except InputError as error:
                name = f"version {published.version} of {published.course!r}"
                self._refusals.append(f"{name}: {error}")
            else:
                self.changes += 1
                return
