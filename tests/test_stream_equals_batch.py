"""The main job, through the commands that a user runs."""

import csv
import json
import os
import random
import shutil
import subprocess

import msgspec
import pandas as pd
import pytest

from mastery.batch import simulate
from mastery.models import Tracker
from mastery.schemas.readers import write_log, write_q_matrix
from support.commands import mastery
from support.reference import last_values
from support.traffic import random_submissions
from support.workers import drained, kafka_options, published


def simulated(folder, request):
    course = simulate(students=120, questions=40, skills=5, tags=False)
    earlier = course.log["timestamp"] < pd.Timestamp("2024-09-01", tz="UTC")
    write_log(course.log[earlier], folder / "train.csv")
    write_log(course.log[~earlier], folder / "test.csv")
    write_q_matrix(course.q_matrix, folder / "q.csv")
    return [folder / "train.csv", "--q-matrix", folder / "q.csv"], folder / "test.csv", "average"


def assistments09(folder, request):
    data = request.getfixturevalue("learner_data") / "assistments09"
    return [data / "train.csv", "--q-matrix", data / "q_matrix.csv"], data / "test.csv", "every"


def c_programming(folder, request):
    log = request.getfixturevalue("learner_data") / "c_programming" / "log.csv"
    return [log], log, "average"


def key_of(row):
    return row["course"], row["student"], row["skill"]


@pytest.mark.parametrize("data", [simulated, assistments09, c_programming])
def test_send_worker_and_watch_give_what_track_gives(
    data, connection, start_worker, tmp_path, request
):
    training, log, rule = data(tmp_path, request)
    model, table, events = tmp_path / "model.json", tmp_path / "out.csv", tmp_path / "events.jsonl"
    kafka, worker = kafka_options(connection), start_worker(connection)
    mastery("train", *training, "--out", model)
    assert json.loads(model.read_text())["policy"]["rule"] == rule
    assert "no submissions yet" in mastery("model", "publish", model, *kafka).stderr
    for _ in range(2):
        mastery("send", log, *kafka)
    mastery("track", log, "--model", model, "--out", table, "--events", events)
    drained(worker)
    lines = mastery("watch", *kafka, "--from-start", "--until-idle", 0).stdout.splitlines()

    streamed = [json.loads(line) for line in lines]
    last = {key_of(event): event for event in streamed}
    with table.open(newline="") as file:
        rows = {key_of(row): row for row in csv.DictReader(file)}
    assert last.keys() == rows.keys()
    assert len(rows) > 100
    for key, row in rows.items():
        event = last[key]
        for field in ("responses", "ema", "streak", "nccr", "bkt", "mastered"):
            assert json.loads(row[field].lower()) == event[field], (key, field)
        assert row["group"] == (event["group"] or "")
        times = (row["first_mastered_at"], event["first_mastered_at"])
        assert not any(times) or pd.Timestamp(times[0]) == pd.Timestamp(times[1])

    # In order, not only the last values but all events are the same, with their forecasts.
    tracked = [json.loads(line) for line in events.read_text().splitlines()]
    assert sorted(streamed, key=key_of) == sorted(tracked, key=key_of)


def with_kcat(connection, lines, keyed, request):
    if not shutil.which("kcat") and not os.environ.get("CI"):
        pytest.skip("kcat is not installed")
    command = ["kcat", "-P", "-b", connection.broker, "-t", connection.topics.submissions]
    # Kafka takes a header whose name is not UTF-8, though most clients cannot read one.
    options = ["-K", "\t", "-z", "snappy"] if keyed else ["-z", "zstd", "-H", b"caf\xe9=1"]
    subprocess.run(command + options, input=lines, text=True, check=True)


def with_java(connection, lines, keyed, request):
    request.getfixturevalue("kafka_tool")(
        "org.apache.kafka.tools.ConsoleProducer",
        *("--bootstrap-server", connection.broker, "--topic", connection.topics.submissions),
        *("--reader-property", f"parse.key={keyed}", "--compression-codec", "lz4"),
        input=lines,
    )


@pytest.mark.parametrize("produce", [with_kcat, with_java])
def test_any_producer_works_keyed_or_not(produce, connection, start_worker, request):
    worker = start_worker(connection).ready()
    submissions = random_submissions(random.Random(2), 1200, students=40)
    for number, keyed in enumerate([True, False]):
        lines = []
        for submission in submissions[number::2]:
            fields = msgspec.to_builtins(submission)
            del fields["event_id"]
            lines.append(f"{submission.student}\t" * keyed + json.dumps(fields) + "\n")
        produce(connection, "".join(lines), keyed, request)
    drained(worker)
    assert last_values(published(connection)) == last_values(Tracker().apply(submissions).updates)
    assert worker.metrics()["mastery_forwarded_total"] > 400
