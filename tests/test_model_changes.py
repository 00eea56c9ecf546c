"""Publishing models to running workers."""

import json
import random
import time
from contextlib import closing

import msgspec
from kafka import KafkaProducer

from mastery.models import Model, Tracker
from mastery.schemas import Deleted
from mastery.streams.model_log import model_records
from mastery.streams.model_topic import publish
from mastery.streams.topics import ensure_topics
from support.commands import mastery
from support.reference import last_values
from support.traffic import random_model, random_submissions
from support.waiting import wait_for
from support.workers import drained, kafka_options, published, send


def large_model(draw):
    questions = (f"https://school.example/{draw.randbytes(12).hex()}" for _ in range(200_000))
    q_matrix = {question: (f"skill {draw.randrange(500)}",) for question in questions}
    return Model(q_matrix=q_matrix | {"q1": ("large",)})


def test_a_new_model_recomputes_idle_students_and_can_be_rolled_back(connection, start_worker):
    draw, kafka = random.Random(5), kafka_options(connection)
    first, submissions = random_model(draw), random_submissions(draw, 400, students=30)
    worker = start_worker(connection)
    publish(connection, first)
    send(connection, submissions)
    drained(worker)
    assert {event.model for event in published(connection)} == {1}

    second = large_model(draw)
    assert len(publish(connection, second).offsets) > 2
    drained(worker)
    updates = published(connection)
    assert last_values(updates) == last_values(Tracker(second).apply(submissions).updates)
    assert "recursion" in {update.skill for update in updates if isinstance(update, Deleted)}

    assert (
        "version 3 of 'default', the same as version 1"
        in mastery("model", "rollback", *kafka).stdout
    )
    drained(worker)
    updates = published(connection)
    assert last_values(updates) == last_values(Tracker(first).apply(submissions).updates)
    assert {(u.cause, u.expected) for u in updates if getattr(u, "model", 0) == 3} == {
        ("model", None)
    }
    listed = json.loads(mastery("model", "list", "--json", *kafka).stdout)
    assert [(v["version"], v["rollback_to"], v["current"]) for v in listed] == [
        (1, None, False),
        (2, None, False),
        (3, 1, True),
    ]
    assert "no earlier model" in mastery("model", "rollback", *kafka, check=False).stderr


def test_a_bad_model_is_refused_and_the_old_one_serves_on(connection, start_worker):
    ensure_topics(connection, partitions=1)
    worker, draw = start_worker(connection), random.Random(6)
    publish(connection, Model(q_matrix={"q1": ("old",)}))
    later = msgspec.json.encode({"format": "mastery-model", "format_version": 99})
    [(key, value, headers)] = model_records("default", Model().to_bytes(), None)
    half = list(model_records("default", draw.randbytes(1_000_000), None))[:1]
    records = [*model_records("default", later, None), (key, value[:-1], headers), *half]
    long_ago = int(time.time() - 60) * 1000
    with closing(KafkaProducer(**connection.client_settings())) as producer:
        for key, value, headers in [*records, (None, Model().to_bytes(), [])]:
            producer.send(connection.topics.models, value, key, headers, 0, long_ago).get()
    wait_for(lambda: worker.metrics()["mastery_models_refused_total"] == 4, "four refusals")
    for problem in ("format version 99", "is damaged", "half-published", "is not from"):
        assert problem in worker.process.output()

    send(connection, [{"student": "s1", "question": "q1", "correct": True}])
    drained(worker)
    assert [(event.skill, event.model) for event in published(connection)] == [("old", 1)]
    assert publish(connection, Model()).version == 3
