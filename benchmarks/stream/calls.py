"""The public Python calls and the API's routes, each with how often to repeat it for a mean."""

import urllib.request
import uuid
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import msgspec
import pandas as pd

from mastery.models import Model, Tracker
from mastery.schemas.log import to_inputs
from mastery.schemas.readers import read_log
from mastery.streams import Connection, Consumer, Producer

Calls = dict[str, tuple[Callable[[], object], int]]

_OFTEN, _SOMETIMES = 2000, 20
_STATEMENT = {
    "actor": {"mbox": "mailto:learner@example.org"},
    "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
    "object": {"id": "https://example.org/q1"},
    "result": {"success": True},
}


def in_process(log: pd.DataFrame, folder: Path, student: str) -> Calls:
    model = Model.load(folder / "model.json")
    tracker, questions = Tracker(model), cycle(model.q_matrix)
    tracker.apply_log(log)

    def answer() -> dict[str, object]:
        return {"student": "new", "question": next(questions), "score": 1}

    return {
        "`read_log`": (lambda: read_log(folder / "log.csv"), 1),
        "`Model.load`": (lambda: Model.load(folder / "model.json"), _SOMETIMES),
        "`Model.save`": (lambda: model.save(folder / "copy.json"), _SOMETIMES),
        "`Tracker.apply_log`": (lambda: Tracker(model).apply_log(log), 1),
        "`Tracker.mastery`": (lambda: tracker.mastery(student), _OFTEN),
        "`Tracker.explain`": (lambda: tracker.explain(student), _SOMETIMES),
        "`Tracker.recommend`": (lambda: tracker.recommend(student), _SOMETIMES),
        "`Tracker.table`": (tracker.table, 1),
        "`Tracker.set_model`": (lambda: tracker.set_model(model), 1),
        "`Tracker.update`": (lambda: tracker.update(answer()), _OFTEN),
        "`Tracker.apply`, 100": (lambda: tracker.apply(answer() for _ in range(100)), _SOMETIMES),
    }


def through_kafka(log: pd.DataFrame, deployed: Connection, unread: Connection) -> Calls:
    """Nothing reads what is sent to `unread`, so no worker competes for the cores."""

    def send() -> None:
        with Producer(unread) as producer:
            for number in range(min(len(log), 10_000)):
                producer.send({"student": f"s{number}", "question": "q1", "score": 1})

    def send_log() -> None:
        with Producer(unread) as producer:
            producer.send_log(log)

    def consume() -> int:
        with Consumer(deployed, from_start=True, until_idle=0) as events:
            return sum(1 for _ in events)

    return {
        "`Producer.send`, up to 10,000": (send, 1),
        "`Producer.send_log`": (send_log, 1),
        "`Consumer`, every event": (consume, 1),
    }


def over_http(port: int, log: pd.DataFrame, student: str) -> Calls:
    def call(line: str, times: int, query: str = "", body: object = None) -> Calls:
        method, path = line.split()
        data, headers = body and msgspec.json.encode(body), {"Content-Type": "application/json"}
        url = f"http://127.0.0.1:{port}{path}?{query}"
        request = urllib.request.Request(url, data, headers, method=method)
        name = f"`{line}`" + (f", {len(body)}" if isinstance(body, list) else "")
        return {name: (lambda: urllib.request.urlopen(request).read(), times)}

    return {
        **call("GET /v1/mastery", _SOMETIMES, f"student={student}"),
        **call("GET /v1/explanation", _SOMETIMES, f"student={student}"),
        **call("GET /v1/recommendations", _SOMETIMES, f"student={student}"),
        **call("GET /v1/class", 3),
        **call("GET /v1/courses", 3),
        **call("GET /v1/model", 3),
        **call("GET /metrics", _SOMETIMES),
        **call("POST /v1/submissions", _SOMETIMES, body=list(to_inputs(log[:100]))),
        **call("POST /v1/xapi/statements", _SOMETIMES, body=[_STATEMENT] * 100),
        **call("PUT /v1/xapi/statements", _SOMETIMES, f"statementId={uuid.uuid4()}", _STATEMENT),
        **call("DELETE /v1/student", _SOMETIMES, "student=nobody"),
    }
