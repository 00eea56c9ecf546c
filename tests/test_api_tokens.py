"""Who may call the API."""

from base64 import b64encode

import pytest

from mastery.schemas import InputError
from mastery.streams import Connection
from mastery.streams.api.listening import Listening
from mastery.streams.api.operations import OPERATIONS
from mastery.streams.api.tokens import Tokens
from support.api import Api, answered, running
from support.commands import mastery
from support.workers import drained

READ, WRITE, COURSE, CLASS, STORE = (f"{name}-0123456789abcdef" for name in "rwcgs")
FILE = f"""
[[token]]
secret = "{COURSE}"
access = "read"
course = "py"

[[token]]
secret = "{CLASS}"
access = "read"
course = "py"
group = "9a"

[[token]]
secret = "{STORE}"
access = "write"
course = "py"
"""
IN_9A, IN_9B = ([f"{group}{number}" for number in range(6)] for group in "ab")


@pytest.fixture(scope="module")
def workers(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokens")
    (folder / "tokens.toml").write_text(FILE)
    variables = {"MASTERY_READ_TOKEN": READ, "MASTERY_WRITE_TOKEN": WRITE}
    options = ("--tokens-file", folder / "tokens.toml")
    with running(broker, folder, *options, count=2, **variables) as started:
        Api(started[0], WRITE).post(
            [answered(name, course="py", group=f"9{name[0]}") for name in IN_9A + IN_9B]
            + [answered("a0", course="java", group="9a")]
        )
        drained(*started)
        yield started
        assert not any("0123456789abcdef" in worker.process.output() for worker in started)


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.name)
def test_each_operation_needs_a_token_of_its_own_kind(workers, operation):
    other = WRITE if operation.method == "GET" else READ
    for token, status in ((None, 401), (READ[:-1], 401), ("é" * 20, 401), (other, 403)):
        answer = Api(workers[0], token).call(operation.method, operation.path)
        assert answer.status == status
        assert ("WWW-Authenticate" in answer.headers) == (status == 401)


def test_probes_metrics_and_the_empty_page_are_open_under_any_name(workers):
    for path in ("/healthz", "/readyz", "/metrics", "/", "/openapi.json"):
        assert Api(workers[0]).call("GET", path, headers={"Host": "school.example"}).status == 200


def test_a_course_token_reads_its_course_alone(workers):
    api = Api(workers[0], COURSE)
    assert list(api.get("courses").json["courses"]) == ["py"]
    assert list(Api(workers[0], READ).get("courses").json["courses"]) == ["java", "py"]
    assert len(api.get("class").json["students"]) == 12
    assert api.get("class", course="java").status == api.get("model", course="java").status == 403
    assert api.get("mastery", student="a0", course="java").status == 403


def test_a_class_token_cannot_tell_that_other_students_exist(workers):
    paths = [o.path for o in OPERATIONS if o.method == "GET" and hasattr(o.query, "student")]
    for api in (Api(worker, CLASS) for worker in workers):
        assert api.get("courses").json["courses"] == {"py": {"students": 6, "groups": {"9a": 6}}}
        assert sorted(row["student"] for row in api.get("class").json["students"]) == IN_9A
        assert api.get("class", group="9b").status == 403
        for path in paths:
            assert {api.call("GET", path, student=name).status for name in IN_9A} == {200}
            hidden = [api.call("GET", path, student=name) for name in (*IN_9B, "nobody")]
            assert {(answer.status, answer.body) for answer in hidden} == {(404, hidden[0].body)}


def test_a_course_token_writes_its_course_alone(workers):
    api = Api(workers[0], STORE)
    for event in (answered("s", course="java"), answered("s"), {"type": "erase", "student": "s"}):
        assert api.call("POST", "/v1/submissions", event).status == 403
    assert api.call("DELETE", "/v1/student", student="a0", course="java").status == 403
    assert api.call("POST", "/v1/xapi/statements", [], course="java").status == 403
    api.post(answered("a0", course="py"))


def test_a_record_store_may_send_its_token_as_a_basic_password(workers):
    api, path = Api(workers[0]), "/v1/xapi/statements"
    assert api.call("POST", path, []).headers["WWW-Authenticate"].startswith("Basic ")
    for pair, status in ((f"lrs:{STORE}", 200), ("lrs:wrong", 401)):
        basic = {"Authorization": f"Basic {b64encode(pair.encode()).decode()}"}
        assert api.call("POST", path, [], basic).status == status
    assert api.call("POST", path, [], {"Authorization": "Basic é="}).status == 401


def test_a_worker_will_not_listen_off_loopback_without_tokens(connection):
    done = mastery("worker", "--broker", connection.broker, "--host", "0.0.0.0", check=False)
    assert done.returncode == 1
    assert "needs tokens" in done.stderr


def test_the_advertised_address(connection, monkeypatch):
    assert Listening("::1", 7).url(Connection()) == "http://[::1]:7"
    for wrong in (
        "http://worker.example",
        "worker:1",
        "http://u:p@localhost",
        "http://localhost/x",
    ):
        with pytest.raises(InputError, match="--advertise"):
            Listening(advertise=wrong)
    monkeypatch.setenv("MASTERY_READ_TOKEN", READ)
    assert Listening("0.0.0.0", 7, None, Tokens.load()).url(connection) == "http://127.0.0.1:7"
    given = Listening("0.0.0.0", 7, "https://w.example/", Tokens.load())
    assert given.url(connection) == "https://w.example"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FILE.replace("group", "class"), "token 2: keys"),
        (FILE.replace(COURSE, "short"), "token 1: a token is 16"),
        (FILE.replace(STORE, COURSE), "token 3: is the same"),
        (FILE.replace('"write"', f'"{STORE}"'), "token 3: access"),
        (FILE + 'group = "9a"', "token 3: only a read token"),
        (FILE.replace('course = "py"\ngroup', "group"), "token 2: only a read token"),
        (f"{READ} = 1", "expected"),
        (READ + "\n", r"not TOML \(at line 1"),
        ("token = []", "no tokens"),
    ],
)
def test_a_wrong_tokens_file_is_refused_without_showing_a_secret(tmp_path, text, message):
    (tmp_path / "tokens.toml").write_text(text)
    with pytest.raises(InputError, match=message) as refusal:
        Tokens.load(tmp_path / "tokens.toml")
    assert "0123456789" not in str(refusal.value)
