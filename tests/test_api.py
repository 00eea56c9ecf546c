"""The API of two workers on loopback, with no tokens."""

import gzip
import json
import os
import signal
import socket
import subprocess
import sys
import uuid
from contextlib import closing
from http.client import HTTPConnection

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mastery.models import Model, Tracker
from mastery.streams.api import openapi
from mastery.streams.api.bodies import BODY_BYTES
from mastery.streams.api.operations import OPERATIONS
from mastery.streams.model_topic import publish
from support.api import AWKWARD_NAMES, Api, answered, running
from support.browser import opened
from support.waiting import wait_for
from support.workers import drained

DOCUMENT = json.loads(openapi.FILE.read_bytes())
STATEMENTS = "/v1/xapi/statements"
ADA = "ada@example.org"


@pytest.fixture(scope="module")
def workers(broker, tmp_path_factory):
    with running(broker, tmp_path_factory.mktemp("api"), count=2) as started:
        yield started


@pytest.fixture(scope="module")
def api(workers):
    return Api(workers[0])


def described(answer, path, method="get"):
    """Return an answer's body, having checked it against the OpenAPI file."""
    response = DOCUMENT["paths"][path][method]["responses"][str(answer.status)]
    if "$ref" in response:
        response = DOCUMENT["components"]["responses"][str(answer.status)]
    if "content" not in response:
        return answer.body
    schema = response["content"]["application/json"]["schema"]
    jsonschema.Draft202012Validator(schema | {"components": DOCUMENT["components"]}).validate(
        answer.json
    )
    return answer.json


def statement(success=True, **more):
    return {
        "id": str(uuid.uuid4()),
        "actor": {"mbox": f"mailto:{ADA}"},
        "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
        "object": {"id": "https://example.org/q1"},
        "result": {"success": success},
        **more,
    }


def voiding(target):
    return {
        "actor": {"mbox": "mailto:admin@example.org"},
        "verb": {"id": "http://adlnet.gov/expapi/verbs/voided"},
        "object": {"objectType": "StatementRef", "id": target["id"]},
    }


def test_the_openapi_file_is_current_and_served(api):
    assert openapi.FILE.read_bytes() == openapi.generated()
    assert api.call("GET", "/openapi.json").json == DOCUMENT


def test_either_worker_answers_for_any_student_as_the_tracker_does(workers, api):
    names = [*AWKWARD_NAMES, "🙂" * 512]
    sent = [
        answered(name, right, name, course="../c", group="9/b")
        for at, name in enumerate(names)
        for right in (True, at % 2 == 0)
    ]
    assert len(set(api.post(sent))) == len(sent)
    drained(*workers)
    tracker = Tracker()
    tracker.apply(sent)
    for each in map(Api, workers):
        for name in names:
            got = described(each.get("mastery", student=name, course="../c"), "/v1/mastery")
            assert (got["student"], got["group"], got["sequence"]) == (name, "9/b", 2)
            assert got["skills"][name]["bkt"] == tracker.mastery(name, "../c")[name].bkt
        view = described(each.get("class", course="../c", group="9/b"), "/v1/class")
        assert {row["student"]: row["skills"][row["student"]][1] for row in view["students"]} == {
            name: pytest.approx(tracker.mastery(name, "../c")[name].bkt, abs=1e-6) for name in names
        }
        rolls = described(each.get("courses"), "/v1/courses")["courses"]
        assert rolls["../c"] == {"students": len(names), "groups": {"9/b": len(names)}}
        assert each.get("class", course="../c", group="other").json["students"] == []
        for number in range(8):
            assert each.get("mastery", student=f"nobody{number}", course="../c").status == 404


def test_a_large_class_is_whole_compressed_and_not_sent_twice(workers, api):
    api.post([answered(f"s{n}", False, course="large") for n in range(1500) for _ in range(6)])
    drained(*workers)
    answer = api.get("class", course="large", headers={"Accept-Encoding": "gzip"})
    rows = json.loads(gzip.decompress(answer.body))["students"]
    assert sorted(row["student"] for row in rows) == sorted(f"s{n}" for n in range(1500))
    assert {tuple(row["skills"]["loops"][3:]) for row in rows} == {(0, False, True)}
    unchanged = {"If-None-Match": answer.headers["ETag"]}
    assert api.get("class", course="large", headers=unchanged).status == 304
    api.post(answered("s7", course="large"))
    api.mastery("s7", 7, course="large")
    assert api.get("class", course="large", headers=unchanged).status == 200


def test_the_model_is_the_published_one(workers, api):
    assert described(api.get("model", course="m"), "/v1/model")["version"] == 0
    publish(workers[0].connection, Model(course="m", q_matrix={"q1": ("sums",)}))
    model = described(api.get("model", course="m"), "/v1/model")
    assert (model["version"], model["q_matrix"]) == (1, {"q1": ["sums"]})


def test_explanations_and_next_questions_from_either_worker(workers, api):
    model = Model(course="next", q_matrix={f"q{number}": ("sums",) for number in range(1, 5)})
    publish(workers[0].connection, model)
    api.post([answered("../s", right, course="next") for right in (False, True)])
    drained(*workers)
    who = {"student": "../s", "course": "next"}
    for each in map(Api, workers):
        [why] = described(each.get("explanation", **who), "/v1/explanation")["skills"]
        assert [round(step["bkt"], 3) for step in why["steps"]] == [0.241, 0.67]
        assert (why["skill"], why["rights_to_mastery"]) == ("sums", 2)
        assert each.get("explanation", **who, skill="other").status == 400

        def suggested(each=each, **query):
            answer = described(each.get("recommendations", **who | query), "/v1/recommendations")
            return sorted(next["question"] for next in answer["questions"])

        assert suggested() == ["q2", "q3", "q4"]
        assert suggested(candidate=["q1", "q3"], target=0.5) == ["q3"]
        assert len(suggested(student="newcomer", count=2)) == 2
        assert each.get("recommendations", student="s", course="misspelt").status == 404


def test_one_bad_element_refuses_the_whole_body(workers, api):
    good = answered("refused", course="bad")
    body = [
        good,
        {"student": "x"},
        good | {"score": 2},
        good | {"timestamp": "2999-01-01T00:00:00Z"},
    ]
    problem = described(api.call("POST", "/v1/submissions", body), "/v1/submissions", "post")
    fields = [(each["index"], each["reason"].split(":")[0]) for each in problem["refused"]]
    assert fields == [(1, "question"), (2, "score"), (3, "timestamp")]
    drained(*workers)
    assert api.get("mastery", student="refused", course="bad").status == 404


def test_erasing_a_student_from_one_course_or_all(workers, api):
    api.post([answered("../gone", course=course) for course in "abc"])
    assert api.call("DELETE", "/v1/student", student="../gone", cuorse="a").status == 400
    assert api.call("DELETE", "/v1/student", student="../gone", course="").status == 400
    for query, left in (({"course": "a"}, [404, 200, 200]), ({}, [404, 404, 404])):
        assert api.call("DELETE", "/v1/student", student="../gone", **query).status == 202
        drained(*workers)
        assert [api.get("mastery", student="../gone", course=c).status for c in "abc"] == left
    assert api.get("class", course="a").json["students"] == []


def test_statements_count_once_and_are_voided_in_either_order(workers, api):
    kept, before, after, put = statement(), statement(False), statement(False), statement()
    viewed = statement(verb={"id": "http://id.tincanapi.com/verb/viewed"})
    first = api.call("POST", STATEMENTS, [kept, after, viewed, voiding(before)], course="x")
    assert described(first, STATEMENTS, "post")[:3] == [kept["id"], after["id"], viewed["id"]]
    for body in (before, voiding(after), {"statement": kept}):
        assert api.call("POST", STATEMENTS, body, course="x").status == 200
    assert api.call("PUT", STATEMENTS, put, course="x", statementId=kept["id"]).status == 400
    assert api.call("PUT", STATEMENTS, put, course="x", statementId=put["id"]).status == 204
    drained(*workers)
    state = api.mastery(ADA, course="x")["skills"]["(general)"]
    assert (state["responses"], state["streak"]) == (2, 2)


def test_a_quizs_total_is_dropped_in_whichever_request_it_comes(workers, api):
    quiz = {"id": "https://example.org/quiz", "definition": {"type": "https://e.org/assessment"}}
    untyped, part = {"id": quiz["id"]}, {"contextActivities": {"parent": [quiz]}}
    beside = [statement(False, object=untyped), statement(context=part)]
    for body in (beside, [statement(False, object=quiz)]):
        ids = [each["id"] for each in body]
        assert api.call("POST", STATEMENTS, body, course="quiz").json == ids
    drained(*workers)
    state = api.mastery(ADA, course="quiz")["skills"]["(general)"]
    assert (state["responses"], state["streak"]) == (1, 1)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.example"},
        {"X-Forwarded-For": "203.0.113.7"},
        {"Forwarded": "for=203.0.113.7"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_can_neither_read_nor_write(api, headers):
    for operation in OPERATIONS:
        answer = api.call(operation.method, operation.path, answered("s"), headers)
        assert answer.status == 403
        assert "Access-Control-Allow-Origin" not in answer.headers
    assert api.get("courses", headers={"Host": "localhost:1"}).status == 200


def test_a_request_as_nginx_passes_it_on_needs_tokens(workers):
    port = workers[0].port
    with socket.create_connection(("127.0.0.1", port)) as link:
        link.sendall(b"GET /v1/courses HTTP/1.0\r\nHost: 127.0.0.1:%d\r\n\r\n" % port)
        assert b" 403 " in link.recv(100)


def test_a_page_from_elsewhere_gets_nowhere_in_chromium(workers, api, tmp_path):
    (tmp_path / "elsewhere.html").write_text("<p>Another site")
    attempts = """async ([url, body]) => {
        const post = (more) => fetch(`${url}/v1/submissions`, { method: "POST", body, ...more });
        const typed = { headers: { "Content-Type": "application/json" } };
        const tries = [fetch(`${url}/v1/courses`), post(typed), post({ mode: "no-cors" })];
        return (await Promise.allSettled(tries)).map((tried) => tried.value?.status ?? 0);
    }"""
    refused = "mastery_http_requests_total:post_submissions:403"
    before = workers[0].metrics()[refused]
    with opened("about:blank") as blank:
        page = blank.context.browser.new_page()
        page.goto((tmp_path / "elsewhere.html").as_uri())
        sent = [workers[0].url, json.dumps(answered("forged"))]
        assert page.evaluate(attempts, sent) == [0, 0, 0]
    assert workers[0].metrics()[refused] > before
    drained(*workers)
    assert api.get("mastery", student="forged").status == 404


def test_bodies_have_a_type_and_a_limit(api):
    plain = {"Content-Type": "text/plain"}
    assert api.call("POST", "/v1/submissions", answered("s"), plain).status == 415
    declared = {"Content-Length": str(BODY_BYTES + 1)}
    assert api.call("POST", "/v1/submissions", b"", declared).status == 413
    packed = {"Content-Encoding": "gzip"}
    swollen = gzip.compress(b" " * 2 * BODY_BYTES)
    assert api.call("POST", "/v1/submissions", swollen, packed).status == 413
    assert api.call("POST", "/v1/submissions", b"not gzip", packed).status == 400


odd_text = st.text(st.characters(), max_size=8) | st.sampled_from(["\ud800", "x" * 600, "erase"])
odd_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | odd_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(odd_text, inner, max_size=3),
    max_leaves=4,
)


@st.composite
def damaged(draw, value):
    if not isinstance(value, dict) or draw(st.integers(0, 5)) == 0:
        return draw(odd_values)
    name = draw(st.sampled_from(sorted(value)))
    return value | {name: draw(damaged(value[name]))}


FULL_SUBMISSION = answered("f", course="odd", event_id="e", revision=0, void=False, type=None) | {
    "timestamp": "2024-01-01T00:00:00Z",
    "score": 1,
}
FULL_STATEMENT = statement(
    id="a", timestamp="2024-01-01T00:00:00Z", result={"score": {"raw": 1, "min": 0, "max": 2}}
)
odd_json = st.one_of(*map(damaged, (FULL_SUBMISSION, FULL_STATEMENT, voiding(FULL_STATEMENT))))
odd_bodies = (odd_json | st.lists(odd_json, max_size=3)).map(lambda v: json.dumps(v).encode())
odd_bytes = st.binary(max_size=20) | st.sampled_from([b"[" * 100_000, b'{"a":' * 20_000])


@settings(max_examples=400)
@given(st.sampled_from(["/v1/submissions", STATEMENTS]), odd_bodies | odd_bytes)
def test_any_body_is_taken_or_clearly_refused(api, path, body):
    answer = api.call("POST", path, body)
    assert answer.status in (200, 202, 400), answer.body
    assert answer.status != 400 or described(answer, path, "post")["error"]


names = st.sampled_from(["student", "course", "group", "count", "target", "statementId", "x", ""])
values = st.sampled_from(
    ["", "s", "%", "%ff", "%00", "%ED%A0%80", "-1", "9" * 5000, "nan", "%C2%B2"]
)


@settings(max_examples=300)
@given(st.sampled_from(OPERATIONS), st.lists(st.tuples(names, values), max_size=3))
def test_any_query_is_answered_or_clearly_refused(api, operation, pairs):
    address = f"{operation.path}?{'&'.join(map('='.join, pairs))}"
    answer = api.call(operation.method, address, b"[]" if operation.body else None)
    assert answer.status < 500, answer.body
    described(answer, operation.path, operation.method.lower())


def test_logs_and_metrics_name_no_student(workers, api):
    api.post(answered("private-id"))
    api.mastery("private-id")
    assert api.call("GET", "/v1/private-id").status == 404
    for unparsable in (b"private-id x\x01 HTTP/9", b"private-id" * 3000 + b" HTTP/1.1"):
        with socket.create_connection(("127.0.0.1", workers[0].port)) as link:
            link.sendall(b"GET /v1/mastery?student=" + unparsable + b"\r\nHost: localhost\r\n\r\n")
            assert b" 400 " in link.recv(100)
    assert workers[0].metrics()["mastery_http_requests_total:get_mastery:200"] > 0
    for worker in workers:
        assert "private-id" not in worker.process.output() + worker.get("/metrics")[1]
        assert "unexpected" not in worker.process.output()


def test_a_worker_loads_no_training_stack():
    heavy = "{'pandas', 'pyarrow', 'matplotlib', 'lightgbm', 'mastery.batch'}"
    check = f"import sys, mastery.streams.worker.service; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


def test_through_a_freeze_and_its_rebalances_an_answer_is_right_or_503(workers, api):
    students = [f"r{number}" for number in range(12)]
    statuses = set()

    def all_answer(each, responses):
        whole = each.get("class", course="moved")
        answers = [each.get("mastery", student=student, course="moved") for student in students]
        for answer in (whole, *answers):
            statuses.add(answer.status)
            assert answer.status == 200 or answer.headers["Retry-After"] == "1"
        for answer in (answer for answer in answers if answer.status == 200):
            assert answer.json["skills"]["loops"]["responses"] == responses
        if whole.status == 200:
            counts = [row["skills"]["loops"][0] for row in whole.json["students"]]
            assert counts == [responses] * len(students)
        return whole.status == 200

    api.post([answered(student, course="moved") for student in students])
    drained(*workers)
    os.kill(workers[1].process.pid, signal.SIGSTOP)
    api.post([answered(student, course="moved") for student in students])
    assert api.get("class", course="moved").status == 503
    drained(workers[0])
    assert all_answer(api, 2)
    # Asked while it is frozen, so that it answers before it can have rejoined.
    with closing(HTTPConnection("127.0.0.1", workers[1].port, timeout=30)) as frozen:
        frozen.request("GET", "/v1/class?course=moved")
        os.kill(workers[1].process.pid, signal.SIGCONT)
        assert frozen.getresponse().status == 503
    wait_for(lambda: all([all_answer(Api(workers[1]), 2), all_answer(api, 2)]), "both to answer")
    assert statuses <= {200, 503}


def test_a_post_is_not_acknowledged_while_kafka_is_down(broker, api):
    submission = answered("patient", event_id="once")
    api.post(answered("earlier"))
    broker.kill()
    refused = api.call("POST", "/v1/submissions", submission)
    assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
    broker.start()
    wait_for(
        lambda: api.call("POST", "/v1/submissions", submission).status == 202, "a new producer"
    )
