"""A partition's state with no broker: records in, records out, and a restart between any two."""

import asyncio
import random
from types import SimpleNamespace

import msgspec
import pytest

from mastery.models import Model, Tracker
from mastery.schemas.rejection import Rejection
from mastery.streams import Connection
from mastery.streams.history.snapshot import Snapshot
from mastery.streams.records import Moment, forward
from mastery.streams.rejections import to_resend
from mastery.streams.topics import Layout
from mastery.streams.worker import ledger as ledger_module
from mastery.streams.worker.deployment import Deployment
from mastery.streams.worker.recovery import rebuild
from support.reference import last_values
from support.traffic import random_model, random_submissions, with_corrections

TOPICS = Connection().topics


class Shelf:
    """Models as a list, in the place of their topic."""

    def __init__(self):
        self.models, self.current, self.changes = [Model()], {}, 0

    def publish(self, model):
        self.models.append(model)
        self.changes += 1
        self.current["default"] = (model, SimpleNamespace(version=self.changes))

    async def catch_up(self):
        pass

    async def version(self, _course, version):
        return self.models[version]


class Partition:
    def __init__(self):
        self.shelf, self.changelog, self.updates = Shelf(), [], []
        self.restart()

    def restart(self):
        snapshot = Snapshot()
        snapshot.add(SimpleNamespace(key=key, value=value) for key, value, _ in self.changelog)
        deployment = Deployment(Connection(), Layout(1, "a", "b", "c"), None, self.shelf)
        self.ledger = asyncio.run(rebuild(deployment, 0, snapshot))

    def step(self, events, received=1, first_received=None, headers=()):
        if first_received:
            *_, headers = forward({}, Moment(first_received, 0, 0))
        records = [
            SimpleNamespace(value=value, headers=headers, offset=offset, timestamp=received)
            for offset, value in enumerate(map(msgspec.json.encode, events))
        ]
        self.ledger.follow(self.shelf)
        output = self.ledger.step(records, len(records))
        self.changelog += output.records[TOPICS.history, 0]
        self.updates += output.updates
        return output


@pytest.mark.parametrize("seed", range(25))
def test_restarts_change_no_update_even_in_the_middle_of_a_model_change(seed, monkeypatch):
    monkeypatch.setattr(ledger_module, "_RECOMPUTED_IN_A_STEP", 20)
    draw = random.Random(seed)
    events = with_corrections(random_submissions(draw, 400, students=8), draw)
    for kind in ("erase", "restore", "erase", "restore"):
        events.insert(draw.randrange(len(events)), {"type": kind, "student": "s1"})
    steady, restarted = Partition(), Partition()
    for start in range(0, len(events), 5):
        if start % 100 == 50:
            model = random_model(draw)
            steady.shelf.publish(model)
            restarted.shelf.publish(model)
        for partition in (steady, restarted):
            partition.step(events[start : start + 5])
        if start % 100 == 55 or draw.random() < 0.1:
            restarted.restart()
    for partition in (steady, restarted):
        while partition.ledger.tracker.is_stale:
            partition.step([])
    expected = last_values(Tracker(model).apply(events).updates)
    assert last_values(restarted.updates) == last_values(steady.updates) == expected

    def forecasts(partition):
        made = [update for update in partition.updates if getattr(update, "expected", None)]
        return sorted(made, key=lambda event: (event.event_id, event.skill, event.sequence))

    assert forecasts(restarted) == forecasts(steady)


def test_a_write_does_not_grow_with_the_students_past():
    partition, draw = Partition(), random.Random(1)
    sizes = []
    for submission in random_submissions(draw, 2000, students=1):
        records = partition.step([submission]).records[TOPICS.history, 0]
        sizes.append(sum(len(value) for _, value, _ in records))
    assert max(sizes[1000:]) < 1.5 * max(sizes[:50])
    assert len({key for key, _, _ in partition.changelog}) == 2000 / 8 + 1


def answer(**fields):
    return {"student": "s1", "question": "q1", "correct": True, "course": "default"} | fields


def held(partition):
    return {student for _, student, _ in last_values(partition.updates)}


@pytest.mark.parametrize("suffix", ["", "_course"])
def test_a_late_forward_cannot_undo_a_later_erasure_or_restoration(suffix):
    erase, restore = (answer(type=kind + suffix) for kind in ("erase", "restore"))
    partition = Partition()
    partition.step([erase], received=20)
    partition.step([restore], received=30)
    partition.restart()
    assert partition.step([answer()], received=40, first_received=10).counts["erased"] == 1
    partition.step([answer()], received=41, first_received=35)
    assert held(partition) == {"s1"}

    partition.step([restore], received=60)
    assert +partition.step([erase], received=70, first_received=50).counts == {"applied": 1}
    assert held(partition) == set()
    partition.step([answer()], received=80)
    assert held(partition) == {"s1"}

    partition.step([erase], received=100)
    partition.step([restore], received=110, first_received=90)
    partition.step([answer()], received=120)
    assert held(partition) == set()


def test_a_batch_with_very_many_updates_is_split_among_transactions():
    tagged = answer(skills=[f"skill {number}" for number in range(64)])
    output = Partition().step([[tagged] * 400] * 10)
    assert (output.offset, len(output.updates)) == (4, 4 * 400 * 64)


def test_a_rejected_cloud_event_keeps_its_id_for_a_resend():
    partition, headers = Partition(), [("ce_id", b"e1")]
    output = partition.step([answer(), answer(correct=False)], headers=headers)
    [(_, value, _)] = output.records[TOPICS.rejected, 0]
    again = to_resend(msgspec.json.decode(value, type=Rejection))
    assert partition.step([again]).counts["rejected"] == 1


def test_a_bad_record_meets_the_erasure_or_restoration_before_it_in_its_batch():
    partition, bad = Partition(), {"student": "s1", "question": "q1", "corect": True}
    output = partition.step([{"type": "erase", "student": "s1"}, bad])
    assert (output.counts["erased"], output.records[TOPICS.rejected, 0]) == (1, [])
    output = partition.step([{"type": "restore", "student": "s1"}, bad], received=2)
    assert len(output.records[TOPICS.rejected, 0]) == 1
