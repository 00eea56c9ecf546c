"""One partition's state, as a step from input records to its output. It does no I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from mastery.models.catalog import Catalog
from mastery.models.kernels.layout import NONE
from mastery.models.tracker import Tracker
from mastery.schemas import MasteryEvent
from mastery.schemas.mastery_event import Key
from mastery.streams.connection import Topics
from mastery.streams.erasure_order import ErasureOrder
from mastery.streams.history.format import Progress
from mastery.streams.history.snapshot import History, Snapshot
from mastery.streams.history.writer import HistoryWriter
from mastery.streams.model_shelf import ModelShelf
from mastery.streams.records import NO_HEADERS
from mastery.streams.topics import Layout
from mastery.streams.worker.intake import Intake
from mastery.streams.worker.output import Output

# Stored submissions that one step brings to a new model: a few milliseconds' work.
_RECOMPUTED_IN_A_STEP = 8000
# Past this, the rest of a batch waits for the next transaction.
_UPDATES_IN_A_STEP = 100_000
_BYTES_IN_A_SLICE = 256 * 1024

_encode = msgspec.json.Encoder().encode


class Ledger:
    """A partition's tracker, with what its changelog needs."""

    def __init__(
        self, topics: Topics, layout: Layout, partition: int, catalogs: defaultdict[str, Catalog]
    ) -> None:
        self._topics, self._layout, self._partition = topics, layout, partition
        self._history = HistoryWriter()
        self.erasure_order = ErasureOrder({}, self._history.decided)
        self._published_to = layout.updates_id
        self._model_changes = -1
        self._totals: Counter[str] = Counter()
        self.tracker = Tracker(journal=self._history, catalogs=catalogs)

    def resume(self, snapshot: Snapshot) -> Iterator[History]:
        """Carry on from a snapshot, and yield the histories that the tracker must be given."""
        self.tracker.erasures = snapshot.erasures
        self.erasure_order = ErasureOrder(snapshot.decided, self._history.decided)
        if snapshot.progress:
            self._totals.update(snapshot.progress.totals)
            self._published_to = snapshot.progress.updates_id
        for history in snapshot.histories():
            self._history.resume(history.key, history.last.model, history.last.entries)
            yield history

    def follow(self, models: ModelShelf, *, again: bool = False) -> None:
        """Switch to the current models, if they have changed since the last call or `again`."""
        if again or self._model_changes != models.changes:
            self._model_changes = models.changes
            for model, published in models.current.values():
                self.tracker.adopt(model, published.version)

    def republish_if_lost(self) -> None:
        """Fill an updates topic that was created again, as a new model would."""
        if self._published_to != self._layout.updates_id:
            for name, course in self.tracker.courses.items():
                course.storage.state.students["model"] = NONE
                self.tracker.adopt(*self.tracker.model(name))

    def step(self, records: Sequence[Any], next_offset: int) -> Output:
        """Process records, bring a few more students to a new model, and say what to commit."""
        output = Output(next_offset, received=records[0].timestamp / 1000 if records else None)
        for some in _slices(records):
            if len(output.updates) > _UPDATES_IN_A_STEP:
                output.offset = some[0].offset
                break
            self._apply(some, output)
        output.updates += self.tracker.recompute(_RECOMPUTED_IN_A_STEP)
        # Even with no updates the partition gets a marker, without which Kafka would never close
        # an idle segment, nor compact away an erased student's records in it.
        output.records[self._topics.updates, self._partition] = [
            (
                _encode(Key(update.course, update.student, update.skill)),
                _encode(update) if update.__class__ is MasteryEvent else None,
                NO_HEADERS,
            )
            for update in output.updates
        ]
        self._totals.update(output.counts)
        if not self.tracker.is_stale:
            self._published_to = self._layout.updates_id
        fields = self._layout._replace(updates_id=self._published_to)._asdict()
        progress = Progress(offset=output.offset, totals=self._totals, **fields)
        output.records[self._topics.history, self._partition] = self._history.drain(progress)
        return output

    def _apply(self, records: Sequence[Any], output: Output) -> None:
        place = (self._topics, self._layout, self._partition)
        intake = Intake(*place, self.tracker, self.erasure_order, output)
        intake.read(records)
        applied = self.tracker.apply_valid(intake.inputs)
        for position, reason in applied.rejected:
            intake.reject(position, reason)
        output.counts.update(applied.counts)
        output.updates += applied.updates


def _slices(records: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """Split a batch by its size once decompressed, on which a fetch puts no bound."""
    start = size = 0
    for end, record in enumerate(records, 1):
        size += len(record.value or b"")
        if size > _BYTES_IN_A_SLICE or end == len(records):
            yield records[start:end]
            start, size = end, 0
