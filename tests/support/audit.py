"""Follows a deployment's topics, and checks its promises against what was sent."""

from collections import Counter

import msgspec

from mastery.models import Tracker
from mastery.schemas import Deleted, MasteryEvent
from mastery.schemas.rejection import Rejection
from mastery.streams.history.format import ProgressKey, decode_value, pack
from mastery.streams.range_reader import with_reader
from support.reference import last_values

decode_event = msgspec.json.Decoder(MasteryEvent).decode


class Audit:
    def __init__(self, connection, partitions):
        self.connection, self.partitions = connection, partitions
        self.tracker = Tracker()
        self.expected_counts, self.expected_rejections = Counter(), Counter()
        self.latest, self.rejections, self.totals = {}, Counter(), {}
        self.events = 0
        self._positions = Counter()

    def sent(self, inputs, invalid):
        self.expected_counts.update(self.tracker.apply_valid(inputs).counts)
        self.expected_counts["rejected"] += len(invalid)
        self.expected_rejections.update(invalid)

    def published(self, model):
        self.tracker.set_model(model)

    def check(self):
        with_reader(self.connection, self._read)
        expected = last_values(
            event
            for name, course in self.tracker.courses.items()
            for student in course.students
            for event in self.tracker.mastery(student, name).values()
        )
        actual = last_values(self.latest.values())
        wrong = [key for key in expected.keys() | actual if expected.get(key) != actual.get(key)]
        assert not wrong, f"{len(wrong)} keys differ from the batch, such as {wrong[0]}"
        versions = {(e.course, e.model) for e in self.latest.values() if type(e) is MasteryEvent}
        assert versions == {(name, self.tracker.model(name)[1]) for name, _ in versions}
        counts = sum(map(Counter, self.totals.values()), Counter())
        del counts["forwarded"]
        assert counts == +self.expected_counts
        assert self.rejections == self.expected_rejections

    async def _read(self, reader):
        topics = self.connection.topics
        takers = {
            topics.updates: self._take_update,
            topics.rejected: self._take_rejection,
            topics.history: self._take_history,
        }
        for topic, take in takers.items():
            for partition in range(self.partitions):
                start, end = (
                    self._positions[topic, partition],
                    await reader.end_of(topic, partition),
                )
                async with reader.read(topic, partition, start, end) as batches:
                    async for records in batches:
                        for record in records:
                            take(partition, record)
                self._positions[topic, partition] = end

    def _take_update(self, _partition, record):
        before = self.latest.get(record.key)
        self.events += 1
        if record.value is None:
            assert type(before) is MasteryEvent, f"a second tombstone for {record.key}"
            self.latest[record.key] = Deleted(before.course, before.student, before.skill)
            return
        event = self.latest[record.key] = decode_event(record.value)
        if type(before) is MasteryEvent:
            now, then = (event.sequence, event.model), (before.sequence, before.model)
            assert now > then, f"{event} repeats or undoes {before}"
        change = event.mastered - getattr(before, "mastered", False)
        assert event.change == {1: "gained", 0: None, -1: "lost"}[change], (before, event)

    def _take_rejection(self, _partition, record):
        self.rejections[msgspec.json.decode(record.value, type=Rejection).original_bytes] += 1

    def _take_history(self, partition, record):
        if record.key == pack(ProgressKey()):
            self.totals[partition] = decode_value(ProgressKey(), record.value).totals
