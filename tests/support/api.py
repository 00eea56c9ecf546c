"""Calling a worker's HTTP API, with full control of what is sent."""

import http.client
import json
import os
import secrets
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.parse import urlencode

from mastery.streams import Connection
from support.waiting import wait_for
from support.workers import RunningWorker

AWKWARD_NAMES = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "</script><!--",
    "=1+1",
    "'=1+1",
    "a/b",
    "..",
    "../x",
    "a+b c&d=e#f?%2F",
    " padded ",
    "__proto__",
    "null",
    "007",
    "Zoë 学生 🙂",
]


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Api:
    def __init__(self, worker, token=None):
        self.worker = worker
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def call(self, method, path, body=None, headers=None, **query):
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        sent = {"Content-Type": "application/json"} | self.headers | (headers or {})
        with closing(http.client.HTTPConnection("127.0.0.1", self.worker.port, timeout=30)) as link:
            address = f"{path}?{urlencode(query, doseq=True)}" if query else path
            link.request(method, address, body, sent)
            response = link.getresponse()
            return Answer(response.status, response.headers, response.read())

    def get(self, path, **query):
        return self.call("GET", f"/v1/{path}", **query)

    def post(self, body):
        answer = self.call("POST", "/v1/submissions", body)
        assert answer.status == 202, answer.body
        return answer.json["event_ids"]

    def mastery(self, student, sequence=1, **query):
        """Wait until the student has had so many inputs, and return their mastery."""

        def reached():
            answer = self.get("mastery", student=student, **query)
            return answer.status == 200 and answer.json["sequence"] >= sequence and answer.json

        return wait_for(reached, "a student's mastery", 30)


def answered(student, correct=True, skill="loops", **more):
    return {"student": student, "question": "q1", "correct": correct, "skills": [skill], **more}


@contextmanager
def running(broker, folder, *options, count=1, **variables):
    """Yield ready workers on topics of their own, for a whole module's tests to share."""
    broker.start()
    connection = Connection(broker.address, prefix=f"test-{secrets.token_hex(4)}")
    settings = {"environment": os.environ | variables}
    workers = [
        RunningWorker(connection, folder, "--partitions", 4, *options, **settings)
        for _ in range(count)
    ]

    def all_serving():
        ready = all(worker.is_ready() for worker in workers)
        held = [ready and worker.metrics()["mastery_partitions:serving"] for worker in workers]
        return all(held) and sum(held) == 4

    try:
        wait_for(all_serving, "the workers to share the partitions")
        yield workers
    finally:
        for worker in workers:
            worker.process.kill()
            print(worker.process.output())
