"""Erasures and restorations count in the order sent, on whichever partitions they land."""

import random
import time
from contextlib import closing

import msgspec
import pandas as pd
import pytest
from kafka import KafkaProducer

from mastery.models import Tracker
from mastery.schemas import Submission
from mastery.schemas.placement import placement
from mastery.streams.backup import stored_log
from mastery.streams.topics import ensure_topics
from support.reference import last_values
from support.traffic import START, random_submissions
from support.updates import raw_records
from support.waiting import wait_for
from support.workers import drained, published, send, send_bytes

PARTITIONS = 3
# Each school has two students and two courses of its own, and so is a case by itself.
SCHOOLS = 40


def random_inputs(draw, count, first):
    inputs = []
    for submission in random_submissions(draw, count, students=1, first=first):
        school = draw.randrange(SCHOOLS)
        student, course = (f"{kind}{school}-{draw.randrange(2)}" for kind in "sc")
        kind, chance = draw.choice(["erase", "restore", "restore"]), draw.random()
        if chance < 0.3:
            inputs.append({"type": kind, "student": student, "course": draw.choice([None, course])})
        elif chance < 0.38:
            inputs.append({"type": f"{kind}_course", "course": course})
        else:
            inputs.append(msgspec.structs.replace(submission, student=student, course=course))
    return inputs


def scatter(connection, inputs, draw):
    """Send a few inputs to each record. Half of the records go where their first student is not."""
    topic, rest = connection.topics.submissions, list(inputs)
    with closing(KafkaProducer(**connection.client_settings())) as producer:
        while rest:
            size = draw.choice([1, 1, 1, 8])
            some, rest = msgspec.to_builtins(rest[:size]), rest[size:]
            home = placement(some[0].get("student", "")) + draw.choice([0, 0, 1, 2])
            sent = producer.send(topic, msgspec.json.encode(some), partition=home % PARTITIONS)
            received = sent.get().timestamp
            # Kafka's clock cannot order two partitions' records within one millisecond.
            while time.time() * 1000 < received + 1:
                pass


def probes():
    """One more answer from everyone, to show who is erased in the end."""
    return [
        Submission(
            event_id="probe",
            student=f"s{school}-{student}",
            course=f"c{school}-{course}",
            question="probe",
            correct=True,
            timestamp=START,
        )
        for school in range(SCHOOLS)
        for student in range(2)
        for course in range(2)
    ]


def assert_backup_gives(connection, inputs):
    log, restored = pd.concat(stored_log(connection), ignore_index=True), Tracker()
    assert set(log["type"].dropna()) == {"erased", "erased_course"}
    updates = []
    assert not restored.apply_log(log, updates.extend).counts["erased"]
    expected = Tracker().apply(inputs + probes()).updates
    assert last_values(updates + restored.apply(probes()).updates) == last_values(expected)


@pytest.mark.parametrize("seed", range(2))
def test_the_stream_and_a_backup_equal_the_batch(connection, start_worker, seed):
    ensure_topics(connection, partitions=PARTITIONS)
    draw, inputs = random.Random(seed), []

    def more():
        inputs.extend(fresh := random_inputs(draw, 500, len(inputs)))
        scatter(connection, fresh, draw)

    for _ in range(2):
        more()
        assert_backup_gives(connection, inputs)
        worker = start_worker(connection)
        drained(worker)
        assert last_values(published(connection)) == last_values(Tracker().apply(inputs).updates)
        more()
        drained(worker)
        assert last_values(published(connection)) == last_values(Tracker().apply(inputs).updates)
        worker.process.stop()
    assert_backup_gives(connection, inputs)


def test_a_late_restoration_wins_back_more_than_one_transaction_holds(connection, start_worker):
    ensure_topics(connection, partitions=2)
    student = next(name for name in "abcdef" if placement(name) % 2 == 0)
    answer = {"student": student, "question": "q1"}
    send(connection, [{"type": "erase_course", "course": "default"}])
    restoration = b'{"type": "restore_course", "course": "default"}'
    send_bytes(connection, connection.topics.submissions, [(None, restoration)], partition=1)
    [*_, last] = sorted(r.timestamp for r in raw_records(connection, connection.topics.submissions))
    wait_for(lambda: time.time() * 1000 > last + 1, "Kafka's clock to move on")
    wrong, right = (msgspec.json.encode([answer | {"correct": c}] * 4000) for c in (False, True))
    records = [(None, wrong)] + [(None, right)] * 14
    send_bytes(connection, connection.topics.submissions, records, partition=0)
    drained(worker := start_worker(connection))
    [state] = last_values(published(connection)).values()
    assert (state["responses"], state["streak"]) == (60_000, 56_000)
    assert not worker.metrics()["mastery_submissions_total:duplicate"]
