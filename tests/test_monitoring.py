"""The whole loop, on real Kafka, two workers and a real Prometheus."""

import json
import re
import subprocess

import pandas as pd
import pytest

from mastery.batch import simulate, train
from mastery.batch.evaluation.scores import score
from mastery.models.replay import replay
from mastery.streams import Producer, model_topic
from mastery.streams.topics import ensure_topics
from support.commands import mastery
from support.prometheus import DEPLOY, Prometheus, program
from support.waiting import wait_for
from support.workers import drained, kafka_options

SIZE = {"questions": 40, "skills": 4}
DRIFT = ("MasteryDrift", "py101")


def years(log):
    starts = (log["timestamp"] - pd.DateOffset(months=8)).dt.year
    return [rows.reset_index(drop=True) for _, rows in log.groupby(starts)]


def panel_queries():
    for path in sorted((DEPLOY / "grafana/dashboards").glob("*.json")):
        for panel in json.loads(path.read_text())["panels"]:
            for target in panel["targets"]:
                yield target["expr"].replace("$course", "py101")


def test_drift_alerts_until_retraining_has_mended_it(connection, start_worker, tmp_path):
    promtool = program("promtool")
    ensure_topics(connection, partitions=4)
    workers = [start_worker(connection) for _ in range(2)]
    harder = {"drift": ["conditionals", "loops"], "drift_size": 2.5}
    first, drifted, after = years(
        simulate(course="py101", students=600, years=3, **harder, **SIZE).log
    )
    model = train(first, verdict="nccr", rule="average")
    # Nothing changes in this course, and Kafka has far fewer of its students than its model saw.
    known, steady = years(simulate(course="steady", students=1000, **SIZE).log)
    steady = steady[steady["student"].isin(steady["student"].unique()[:70])]

    def send(*logs):
        with Producer(connection) as producer:
            for log in logs:
                producer.send_log(log)
        drained(*workers)

    send(first)
    model_topic.publish(connection, model)
    model_topic.publish(connection, train(known))
    wait_for(
        lambda: all(w.metrics()["mastery_partitions:serving"] == 2 for w in workers), "a share each"
    )
    drained(*workers)

    with Prometheus(tmp_path, workers) as prometheus:

        def watching(version):
            series = f'mastery_forecast_chance_total{{course="py101", version="{version}"}}'
            workers_seen = f"count(sum by (instance) ({series} offset 2s))"
            wait_for(lambda: prometheus.value(workers_seen) == 2, "the first scrapes")

        def agrees(course, log, model):
            """Wait for the rules to give the scores that training would give these responses."""
            responses = replay(log.reset_index(drop=True), model)
            exact = score(responses["correct"], responses["expected"])

            def close(name):
                live = prometheus.value(f'course:mastery_{name}:7d{{course="{course}"}}')
                return live == pytest.approx(getattr(exact, name), abs=0.004)

            wait_for(lambda: all(map(close, ("auc", "log_loss", "calibration_error"))), exact, 30)
            counters = (
                f'mastery_forecasts_above_total{{course="{course}", bound="0.00", entry="%s"}}'
            )
            net = f"sum({counters % 'counted'}) - sum({counters % 'withdrawn'})"
            wait_for(lambda: prometheus.value(net) == len(responses), "each response, once", 10)

        def counted_this_week(course):
            responses = f'course:mastery_responses:increase7d{{course="{course}"}}'
            wait_for(lambda: prometheus.value(responses) > 2000, responses, 30)

        def has_a_number(query):
            wait_for(lambda: any(value == value for value in prometheus.values(query)), query, 30)

        watching(version=1)
        send(drifted, steady)
        agrees("py101", drifted, model)
        agrees("steady", steady, model_topic.current_models(connection)["steady"].model)
        wait_for(lambda: DRIFT in prometheus.firing(), "the drift alert", 30)

        done = json.loads(mastery("retrain", "--json", *kafka_options(connection)).stdout)
        mended, unchanged = done["courses"]
        assert (mended["decision"], mended["version"]) == ("published", 2)
        assert mended["drift"]["drifted"]
        assert (unchanged["decision"], unchanged["version"]) == ("kept", 1)
        assert unchanged["contest"]["gain"] < 0
        counted_this_week("steady")

        watching(version=2)
        send(after)
        agrees("py101", after, model_topic.current_models(connection)["py101"].model)
        counted_this_week("py101")
        wait_for(lambda: not prometheus.firing(), "the alert to clear", 30)
        alerted = prometheus.get(
            "query",
            query='last_over_time(ALERTS{alertname="MasteryDrift", alertstate="firing"}[1h])',
        )
        assert [series["metric"]["course"] for series in alerted["result"]] == ["py101"]

        for query in panel_queries():
            has_a_number(query)
        rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
        assert {rule["health"] for rule in rules} == {"ok"}
        names = set(prometheus.get("label/__name__/values"))
        for rule in rules:
            assert set(re.findall(r"[\w:]*mastery_[\w:]+", rule["query"])) <= names, rule["name"]

    exposed = workers[0].get("/metrics")[1]
    linted = subprocess.run(
        [promtool, "check", "metrics"], input=exposed, text=True, capture_output=True
    )
    assert linted.returncode == 0, linted.stderr
    assert not any(f'"{name}"' in exposed for name in {*first["student"], *first["question"]})
