"""Erasure, `student export`, and moving a deployment through `export`."""

import json
import random
from dataclasses import replace

from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition

from mastery.models import Tracker
from mastery.schemas import Deleted
from mastery.schemas.decoding import validated
from mastery.schemas.log import from_inputs
from mastery.schemas.readers import read_log
from mastery.streams import Connection
from mastery.streams.backup import stored_log
from mastery.streams.model_topic import publish
from mastery.streams.topics import ensure_topics
from support.commands import mastery
from support.compaction import compacting, quick_cleaner
from support.reference import last_values
from support.traffic import random_model, random_submissions, with_corrections
from support.updates import raw_records
from support.waiting import wait_for
from support.workers import drained, kafka_options, published, send, send_bytes

COURSES = ("default", "maths")
ERASED = "private-pupil"


def traffic(seed, count=600):
    draw = random.Random(seed)
    submissions = random_submissions(draw, count, students=12, courses=COURSES)
    for submission in submissions:
        submission.student = ERASED if submission.student == "s0" else submission.student
    models = [random_model(draw, course=course) for course in COURSES]
    return with_corrections(submissions, draw), models


def test_an_erased_student_is_gone_until_restored(connection, start_worker, tmp_path):
    ensure_topics(connection, partitions=3)
    submissions, _ = traffic(1)
    kafka, worker = kafka_options(connection), start_worker(connection)
    invalid = (ERASED.encode(), json.dumps({"student": ERASED, "question": "q1"}).encode())
    send(connection, submissions)
    send_bytes(connection, connection.topics.submissions, [invalid], partition=None)
    drained(worker)
    record = json.loads(mastery("student", "export", ERASED, *kafka).stdout)
    theirs = [submission for submission in submissions if submission.student == ERASED]
    exported = [validated(submission) for submission in record["submissions"]]
    assert {s.event_id for s in exported} == {s.event_id for s in theirs}
    assert [submission for submission in exported if submission not in theirs] == []
    assert {event["course"] for event in record["mastery"]} == set(COURSES)
    assert [rejection["original"] for rejection in record["rejected"]] == [invalid[1].decode()]

    mastery("student", "erase", ERASED, *kafka)
    drained(worker)
    worker.process.stop()
    with KafkaAdminClient(**connection.client_settings()) as admin:
        places = [TopicPartition(connection.topics.submissions, number) for number in range(3)]
        rewound = dict.fromkeys(places, OffsetAndMetadata(0, "", -1))
        admin.alter_group_offsets(f"{connection.prefix}.workers", rewound)
    worker = start_worker(connection)
    send(connection, submissions)
    not_a_number = json.dumps({"student": ERASED, "question": "q1", "score": float("nan")})
    enveloped = '{"specversion": "1.0", "id": "1", "data": ' + not_a_number + "}"
    for partition, value in enumerate([invalid[1], not_a_number.encode(), enveloped.encode()]):
        send_bytes(connection, connection.topics.submissions, [(None, value)], partition)
    drained(worker)

    others = [submission for submission in submissions if submission.student != ERASED]
    assert last_values(published(connection)) == last_values(Tracker().apply(others).updates)
    assert worker.metrics()["mastery_submissions_total:erased"] == len(theirs) + 3
    assert len(raw_records(connection, connection.topics.rejected)) == 1
    compacted = {r.key: r.value for r in raw_records(connection, connection.topics.history)}
    assert not [key for key, value in compacted.items() if value and ERASED.encode() in key + value]
    mastery("export", "--out", tmp_path / "log.csv", *kafka)
    assert ERASED not in (tmp_path / "log.csv").read_text()

    mastery("student", "restore", ERASED, *kafka)
    send(connection, submissions)
    drained(worker)
    assert last_values(published(connection)) == last_values(Tracker().apply(submissions).updates)


def test_a_course_is_erased_everywhere_by_one_record_from_any_producer(connection, start_worker):
    submissions, _ = traffic(2, 200)
    worker = start_worker(connection)
    send(connection, submissions)
    drained(worker)
    erasure = b'{"type": "erase_course", "course": "maths"}'
    send_bytes(connection, connection.topics.submissions, [(None, erasure)])
    drained(worker)
    send(connection, submissions)
    drained(worker)
    updates = published(connection)
    assert any(isinstance(update, Deleted) for update in updates)
    kept = [submission for submission in submissions if submission.course == "default"]
    assert last_values(updates) == last_values(Tracker().apply(kept).updates)
    mastery("course", "restore", "maths", *kafka_options(connection))
    send(connection, submissions)
    drained(worker)
    assert last_values(published(connection)) == last_values(Tracker().apply(submissions).updates)


def test_a_script_erases_a_course_only_with_yes(connection):
    ensure_topics(connection, partitions=1)
    command = ["course", "erase", "maths", *kafka_options(connection)]
    assert "--yes" in mastery(*command, check=False, input="").stderr
    assert not raw_records(connection, connection.topics.submissions)
    mastery(*command, "--yes", input="")
    assert len(raw_records(connection, connection.topics.submissions)) == 1


def decision(kind, suffix):
    return {"type": kind + suffix} | ({"course": "maths"} if suffix else {"student": ERASED})


def test_an_old_backup_does_not_erase_what_has_been_restored_since(
    connection, start_worker, tmp_path
):
    submissions, _ = traffic(7, 200)
    worker, kafka = start_worker(connection, "--partitions", 2).ready(), kafka_options(connection)
    send(connection, [decision("erase", ""), decision("erase", "_course")])
    drained(worker)
    mastery("export", "--out", tmp_path / "log.csv", *kafka)
    assert set(read_log(tmp_path / "log.csv")["type"]) == {"erased", "erased_course"}
    send(connection, [decision("restore", ""), decision("restore", "_course"), *submissions])
    mastery("send", tmp_path / "log.csv", *kafka)
    drained(worker)
    assert last_values(published(connection)) == last_values(Tracker().apply(submissions).updates)


def test_a_backup_keeps_an_unprocessed_void_whatever_its_time(connection):
    ensure_topics(connection, partitions=1)
    ahead = {"student": "s1", "event_id": "e1", "timestamp": "2199-01-01T00:00:00Z"}
    send(connection, [ahead | {"void": True}, ahead | {"question": "q1", "correct": True}])
    assert [void for part in stored_log(connection) for void in part["void"]] == [True]


def test_a_backup_on_standard_output_is_the_log_alone(connection, tmp_path):
    send(connection, [{"student": "s1", "question": "q1", "correct": True}])
    kafka = kafka_options(connection)
    mastery("export", "--out", tmp_path / "log.csv", *kafka)
    piped = mastery("export", "--out", "-", "--models", tmp_path / "models", *kafka)
    assert piped.stdout == (tmp_path / "log.csv").read_text()
    assert "s1,q1" in piped.stdout
    assert "--models" in mastery("export", "--out", "-", *kafka, check=False).stderr


def test_a_changed_partition_count_is_refused_and_a_backup_moves_everything(
    connection, start_worker, tmp_path
):
    ensure_topics(connection, partitions=2)
    submissions, models = traffic(3)
    erasure = {"type": "erase", "student": ERASED}
    worker = start_worker(connection)
    for model in models:
        publish(connection, model)
    send(connection, [*submissions[:500], erasure])
    drained(worker)
    worker.process.stop()
    send(connection, submissions[500:])
    with KafkaAdminClient(**connection.client_settings()) as admin:
        admin.create_partitions({t: 5 for t in connection.topics if t != connection.topics.models})
    assert "`mastery export`" in start_worker(connection).failure()

    backup = tmp_path / "backup.csv.gz"
    report = json.loads(
        mastery("export", "--out", backup, "--json", *kafka_options(connection)).stdout
    )
    assert (report["erasures"], len(report["models"])) == (1, 2)
    assert ERASED not in set(read_log(backup)["student"])
    moved = replace(connection, prefix=f"{connection.prefix}-new")
    worker = start_worker(moved, "--partitions", 7).ready()
    for model in report["models"]:
        mastery("model", "publish", model, *kafka_options(moved))
    mastery("send", backup, *kafka_options(moved))
    send(moved, [submission for submission in submissions if submission.student == ERASED])
    drained(worker)
    expected = Tracker(*models).apply([*submissions, erasure]).updates
    assert last_values(published(moved)) == last_values(expected)


def test_a_void_that_names_no_student_finds_them_in_either_order(
    connection, start_worker, tmp_path
):
    submissions, _ = traffic(4, 60)
    submissions = [s for s in submissions[:60] if s.course == "default"]
    early, late = submissions[:20], submissions[20:]
    voided = [early[3], early[9], late[0], late[2]]
    voidings = [{"type": "void", "event_id": submission.event_id} for submission in voided]
    worker = start_worker(connection)
    send(connection, [*early, *voidings[1:]])
    send_bytes(
        connection, connection.topics.submissions, [(None, json.dumps(voidings[0]).encode())]
    )
    drained(worker)
    worker.process.stop()
    mastery("export", "--out", tmp_path / "log.csv", *kafka_options(connection))
    send(connection, late)
    drained(start_worker(connection))

    def states(tracker):
        return tracker.table().drop(columns="group").to_dict("records")

    kept, restored = Tracker(), Tracker()
    expected = last_values(kept.apply([s for s in submissions if s not in voided]).updates)
    updates = published(connection)
    assert last_values(updates) == expected
    assert late[0].event_id not in {getattr(update, "event_id", None) for update in updates}
    restored.apply_log(read_log(tmp_path / "log.csv"))
    restored.apply_log(from_inputs(late))
    assert states(restored) == states(kept)


def test_compaction_removes_an_erased_id_from_partitions_that_get_no_more_updates(
    runtime, start_worker, tmp_path
):
    with quick_cleaner(tmp_path / "kafka", runtime) as broker:
        connection = Connection(broker.address)
        topics = (connection.topics.history, connection.topics.updates)
        worker = start_worker(connection, "--partitions", 1).ready()
        submissions, _ = traffic(5, 300)
        send(connection, submissions)
        drained(worker)

        def holding_the_id():
            return [
                t for t in topics for r in raw_records(connection, t) if ERASED.encode() in r.key
            ]

        def gone():
            # A repeat publishes nothing. It stands in for the worker's hourly empty transaction.
            send(connection, [next(s for s in submissions if s.student != ERASED)])
            return not holding_the_id()

        assert set(holding_the_id()) == set(topics)
        with compacting(connection):
            send(connection, [{"type": "erase", "student": ERASED}])
            wait_for(gone, "compaction")
            worker.process.stop()
        others = [submission for submission in submissions if submission.student != ERASED]
        new = random_model(random.Random(1))
        publish(connection, new)
        worker = start_worker(connection)
        drained(worker)
        assert last_values(published(connection)) == last_values(Tracker(new).apply(others).updates)
