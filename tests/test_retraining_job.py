"""The retraining job on real Kafka: races, holds, failures and its status."""

import json
import subprocess

import pytest
from msgspec.structs import replace

from mastery.batch import simulate
from mastery.cli import retrain_run
from mastery.cli.connection_options import ConnectionOptions
from mastery.cli.retrain_held import held
from mastery.cli.retrain_run import Job
from mastery.models import Model
from mastery.models.model import Policy, Skill
from mastery.schemas import InputError
from mastery.streams import Producer, model_topic
from mastery.streams.model_log import model_records
from mastery.streams.topics import ensure_topics
from support.commands import MASTERY
from support.waiting import wait_for
from support.workers import drained, kafka_options

# Under this verdict no new model of the same skills flips anything.
BY_STREAK = Policy(verdict="nccr")
POOR = Model(policy=BY_STREAK, skills={"variables": Skill(guess=0.01, slip=0.9)})


def run(connection, **settings):
    reviews = {}
    Job(connection, **settings).run(lambda review, _: reviews.update({review.course: review}))
    return reviews


def decisions(connection, **settings):
    return {course: review.decision for course, review in run(connection, **settings).items()}


def versions(connection, course):
    return len(model_topic.read_model_log(connection).versions[course])


def test_a_conditional_model_counts_only_if_nothing_came_first(connection):
    ensure_topics(connection, partitions=1)
    assert model_topic.offer(connection, Model(), after=0)
    assert not model_topic.offer(connection, Model(policy=BY_STREAK), after=0)
    assert not model_topic.offer(connection, Model(), after=0, held_because="late")
    assert model_topic.offer(connection, Model(policy=BY_STREAK), after=1, held_because="why")
    assert model_topic.read_model_log(connection).held["default"].reason == "why"
    [(model, published)] = model_topic.current_models(connection).values()
    assert (model, published.version) == (Model(), 1)
    model_topic.publish(connection, Model())
    assert not model_topic.read_model_log(connection).held


def test_a_job_killed_while_publishing_leaves_nothing_to_report(connection, monkeypatch):
    ensure_topics(connection, partitions=1)
    monkeypatch.setattr("mastery.streams.model_log._PART_BYTES", 50)
    model_topic._append(
        connection, [*model_records("default", Model().to_bytes(), None, after=0)][:-1]
    )
    assert model_topic.read_model_log(connection).take_refusals(float("inf")) == []
    assert model_topic.offer(connection, Model(), after=0)


def test_the_job_through_a_race_a_failure_a_rollback_and_a_hold(
    connection, start_worker, monkeypatch, tmp_path, capsys
):
    ensure_topics(connection, partitions=2)
    worker = start_worker(connection)
    with Producer(connection) as producer:
        for course, students in (("a", 100), ("b", 100), ("tiny", 5)):
            producer.send_log(
                simulate(course=course, students=students, questions=20, skills=2, years=1).log
            )
            model_topic.publish(connection, replace(POOR, course=course))
        producer.send({"type": "erase", "student": "s001"})
    drained(worker)

    dry = run(connection, dry_run=True)
    assert [review.decision for review in dry.values()] == ["published", "published", "skipped"]
    assert dry["a"].model.training.students + dry["a"].contest.students == 99
    assert not model_topic.read_model_log(connection).retraining.courses
    assert versions(connection, "a") == 1

    def eventful(stored, standing, **_):
        if standing.live.course == "a":
            raise KeyError("s042")
        if standing.live.course == "b":
            model_topic.roll_back(connection, "b", 1)
        return dry[standing.live.course]

    with monkeypatch.context() as patch:
        patch.setattr(retrain_run, "review", eventful)
        reviews = run(connection)
    assert [review.decision for review in reviews.values()] == ["failed", "superseded", "skipped"]
    assert reviews["a"].reason == "an unexpected KeyError"
    assert model_topic.current_models(connection)["b"].published.rollback_to == 1
    wait_for(lambda: worker.metrics()["mastery_retraining_failed"], "the failure to be exported")
    assert worker.metrics()["mastery_retraining_last_success_timestamp_seconds"] == 0

    assert decisions(connection) == {"a": "published", "b": "paused", "tiny": "skipped"}
    wait_for(lambda: not worker.metrics()["mastery_retraining_failed"], "the success")
    drained(worker)
    metrics = worker.metrics()
    assert (metrics["mastery_model_version:a"], metrics["mastery_model_version:b"]) == (2, 2)
    assert (metrics["mastery_retraining_held:a"], metrics["mastery_retraining_held:b"]) == (0, 1)
    assert metrics["mastery_retraining_decision:b:paused"] == 1
    assert not metrics["mastery_models_refused_total"]

    kafka = ConnectionOptions(broker=connection.broker, prefix=connection.prefix)
    capsys.readouterr()
    held(out=tmp_path / "held.json", json=True, kafka=kafka)
    [waiting] = json.loads(capsys.readouterr().out)
    assert (waiting["course"], "rollback" in waiting["reason"]) == ("b", True)
    model_topic.publish(connection, Model.load(tmp_path / "held.json"))
    wait_for(lambda: not worker.metrics()["mastery_retraining_held:b"], "the hold to end")
    assert set(decisions(connection).values()) == {"skipped"}
    with pytest.raises(InputError, match="no model is held"):
        held(out=tmp_path / "held.json", kafka=kafka)
    with pytest.raises(InputError, match="'typo' has no stored submissions"):
        run(connection, course="typo")


def test_a_schedule_runs_again_and_ends_when_told(connection):
    ensure_topics(connection, partitions=1)
    command = [MASTERY, "retrain", "--every", "1s", "--json", *kafka_options(connection)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        try:
            runs = [json.loads(job.stdout.readline()) for _ in range(2)]
        finally:
            job.terminate()
        assert b"Traceback" not in job.communicate()[1]
    assert job.returncode == 143
    assert runs == [{"dry_run": False, "succeeded": True, "courses": []}] * 2
