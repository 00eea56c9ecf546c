"""Every file in examples/, run as it stands."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from mastery.batch import simulate
from mastery.streams import Producer
from mastery.streams.model_topic import current_models
from support.api import Api, running
from support.prometheus import Prometheus, program
from support.waiting import wait_for
from support.workers import drained

EXAMPLES = Path(__file__).parents[1] / "examples"
READ, WRITE = "read-0123456789abcdef", "write-0123456789abcdef"


@pytest.fixture(scope="module")
def worker(broker, tmp_path_factory):
    tokens = {"MASTERY_READ_TOKEN": READ, "MASTERY_WRITE_TOKEN": WRITE}
    with running(broker, tmp_path_factory.mktemp("examples"), **tokens) as [started]:
        yield started


def run(worker, *command, **variables):
    settings = {
        "MASTERY_BROKER": worker.connection.broker,
        "MASTERY_PREFIX": worker.connection.prefix,
        "MASTERY_URL": worker.url,
        "MASTERY_WRITE_TOKEN": WRITE,
    }
    return subprocess.check_output(command, env=os.environ | settings | variables, text=True)


def test_producing_three_ways_and_consuming_into_sqlite(worker, tmp_path):
    def consumed(name="mastery.db"):
        drained(worker)
        path = tmp_path / name
        run(worker, sys.executable, EXAMPLES / "consume_sqlite.py", path, "--until-idle", "0")
        with closing(sqlite3.connect(path)) as database:
            query = "SELECT student, skill, responses, round(bkt, 3) FROM mastery ORDER BY student"
            return database.execute(query).fetchall()

    program("curl"), program("kcat")
    for _ in range(2):
        run(worker, sys.executable, EXAMPLES / "produce.py")
        assert json.loads(run(worker, EXAMPLES / "produce_curl.sh")) == {"event_ids": ["attempt-3"]}
        run(worker, EXAMPLES / "produce_kcat.sh")
    rows = [("ada", "loops", 2, 0.67), ("alan", "loops", 1, 0.241), ("grace", "loops", 1, 0.727)]
    assert consumed() == rows
    assert worker.metrics()["mastery_forwarded_total"] == 0
    assert Api(worker, WRITE).call("DELETE", "/v1/student", student="ada").status == 202
    assert consumed() == consumed("another.db") == rows[1:]


def test_retraining_from_cron_and_then_asking_prometheus_for_drift(worker, tmp_path):
    log = simulate(students=200, questions=20, skills=2, course="sim").log
    with Producer(worker.connection) as producer:
        producer.send_log(log)
    drained(worker)
    command = (EXAMPLES / "retrain.crontab").read_text().splitlines()[-1].split(maxsplit=5)[5]
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    cache = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    run(worker, "/bin/sh", "-c", command, PATH=path, HOME=str(tmp_path), XDG_CACHE_HOME=cache)
    assert json.loads((tmp_path / "mastery-retraining.jsonl").read_text())
    assert current_models(worker.connection)["sim"].published.version == 1
    drained(worker)

    with Prometheus(tmp_path, [worker]) as prometheus:
        url = f"http://{prometheus._address}"

        def drift():
            answer = json.loads(run(worker, EXAMPLES / "drift_query.sh", PROMETHEUS_URL=url))
            return {s["metric"]["course"]: float(s["value"][1]) for s in answer["data"]["result"]}

        wait_for(lambda: prometheus.values("mastery_forecast_chance_total"), "a first scrape")
        assert drift() == {}
        failing = log.head(1000).assign(student="new-" + log["student"], correct=False)
        with Producer(worker.connection) as producer:
            producer.send_log(failing.assign(tests_passed=0.0))
        wait_for(lambda: drift().get("sim", 0) > 0.05, "the query to show the drift", 30)
