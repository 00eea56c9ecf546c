"""The docs' examples run, and their links, commands and options exist."""

import gzip
import json
import os
import re
import shlex
import shutil
import sys
from contextlib import ExitStack

import pandas as pd
import pytest
from msgspec.structs import replace

from mastery.batch import simulate, train
from mastery.cli.main import build_app
from mastery.schemas.readers import write_log
from mastery.streams import Connection, Producer, model_topic
from mastery.streams.local.ports import LOOPBACK, free_port
from mastery.streams.local.processes import TetheredProcess
from mastery.streams.topics import ensure_topics
from support.manual import PAGES, ROOT, as_a_reader, blocks, commands, prose, python, runnable
from support.prometheus import program
from support.waiting import wait_for
from support.workers import drained, published

GETTING_STARTED, API = ROOT / "docs/getting-started.md", ROOT / "docs/api.md"
NEEDS_A_WORKER = re.compile(
    r"mastery (send|watch|rejected|retrain|export|course|model (publish|list|held))"
    r"|mastery student (?!.*--log)|examples/|localhost:"
)
STATEMENT = {
    "actor": {"mbox": "mailto:ada@example.edu"},
    "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
    "object": {"id": "https://example.edu/q1"},
    "result": {"success": True},
}


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture(scope="module")
def course():
    """A smaller log and model than those that Getting started leaves a reader with."""
    log = simulate(students=120, questions=24, skills=3).log
    return log, train(log)


@pytest.fixture
def files(course, tmp_path):
    """Those, and the files that the pages take a reader to have."""
    log, model = course
    write_log(log, tmp_path / "log.csv")
    model.save(tmp_path / "model.json")
    write_log(log[len(log) // 2 :], tmp_path / "this-term.csv")
    (tmp_path / "export.csv").write_text(blocks(GETTING_STARTED, "csv")[0])
    (tmp_path / "answers.csv").write_text(blocks(ROOT / "docs/input.md", "csv")[0])
    grades = pd.DataFrame({"Email": ["ada@example.edu"], "Question": ["q1"], "Mark": [12]})
    grades.to_excel(tmp_path / "grades.xlsx", index=False)
    (tmp_path / "statements.jsonl.gz").write_bytes(gzip.compress(json.dumps(STATEMENT).encode()))
    (tmp_path / "deploy").mkdir()
    shutil.copytree(ROOT / "examples", tmp_path / "examples")


@pytest.fixture
def worker(course, connection, start_worker):
    """A deployment in use. The course py101 has a student, three models and a held one."""
    log, model = course
    ensure_topics(connection, partitions=2)
    started = start_worker(connection)
    model_topic.publish(connection, model)
    of_py101 = replace(model, course="py101")
    for _ in range(3):
        model_topic.publish(connection, of_py101)
    model_topic.offer(connection, of_py101, after=3, held_because="it takes masteries away")
    answer = {"course": "py101", "student": "s1", "question": "q1", "correct": True}
    with Producer(connection) as producer:
        producer.send_log(log)
        producer.send(answer)
    drained(started.ready())
    return started


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs a page's shell and then its Python, and returns the shell's standard output.

    The servers that it starts stay up until the test ends.
    """
    monkeypatch.chdir(tmp_path)

    def run(command, environment):
        process = TetheredProcess(command, tmp_path / "terminal.log", os.environ | environment)
        running.callback(process.kill)
        assert process.wait() == 0, process.output()
        assert "Traceback" not in process.output()

    def follow(page, worker=None, kafka_port=None):
        kafka_port = kafka_port or free_port()
        kafka = worker.connection if worker else Connection(f"{LOOPBACK}:{kafka_port}")
        url = worker.url if worker else f"http://{LOOPBACK}:{free_port()}"
        environment = {
            "MASTERY_KAFKA_PORT": str(kafka_port),
            "MASTERY_PORT": str(free_port()),
            "MASTERY_DATA_DIR": str(tmp_path / "topics"),
            "MASTERY_BROKER": kafka.broker,
            "MASTERY_PREFIX": kafka.prefix,
            "MASTERY_URL": url,
        }

        def here(code):
            assert not re.search(r"--broker (?!localhost:9092)", code), "another host's Kafka"
            code = code.replace("localhost:9092", kafka.broker).replace("localhost:6066", url)
            code = code.replace("--prefix ", f"--prefix {kafka.prefix}-")
            return re.sub(r"--port \d+", lambda _: f"--port {free_port()}", code)

        for name in re.findall(r"(?<![\w.])(?:curl|jq|kcat|openssl)\b", runnable(page)):
            program(name)
        results = tmp_path / "results.txt"
        run(as_a_reader(here(runnable(page)), results), environment)
        run([sys.executable, "-c", here(python(page))], environment)
        return results.read_text()

    with ExitStack() as running:
        yield follow


def test_getting_started_gives_the_same_mastery_from_the_file_and_the_stream(runtime, follow):
    port = free_port()
    follow(GETTING_STARTED, kafka_port=port)
    table = pd.read_csv("mastery.csv").set_index(["student", "skill"])["responses"].to_dict()

    def streamed():
        events = published(Connection(f"{LOOPBACK}:{port}"))
        return {(event.student, event.skill): event.responses for event in events}

    wait_for(lambda: streamed() == table, "the stream to equal the file")
    assert set(pd.read_json("events.jsonl", lines=True, nrows=100)["model"]) == {1}


def test_the_api_page_reads_what_it_posted_and_keeps_its_tokens_private(follow, worker, tmp_path):
    posted, _, read = follow(API, worker).partition("]}")
    assert posted == '{"event_ids":["e1"'
    assert json.loads(read)["skills"]["loops"]["responses"] == 1
    assert (tmp_path / "tokens.toml").stat().st_mode & 0o077 == 0


@each([p for p in PAGES if p not in (GETTING_STARTED, API) and runnable(p) + python(p)])
def test_the_examples_run_in_order(page, follow, files, request):
    if "mastery broker" in runnable(page):
        request.getfixturevalue("runtime")
    needs_a_worker = NEEDS_A_WORKER.search(runnable(page) + python(page))
    follow(page, request.getfixturevalue("worker") if needs_a_worker else None)


@pytest.mark.parametrize("shell", ["mastery track missing.csv | cat", "mastery worker --tls-ca no"])
def test_an_example_that_does_not_work_fails(shell, follow, tmp_path):
    (tmp_path / "page.md").write_text(f"```sh\n{shell}\ntrue\n```\n")
    with pytest.raises(AssertionError, match="error: "):
        follow(tmp_path / "page.md")


@each(PAGES)
def test_every_command_is_fenced_as_sh_and_parses(page):
    assert not [code for other in ("", "bash", "console") for code in blocks(page, other)]
    for line in re.findall(r"^mastery ([^|>&\n]*)", "".join(commands(page)), re.MULTILINE):
        build_app().parse_args(shlex.split(line, comments=True), exit_on_error=False)


def options(app):
    """Return the options of a command, or of all the commands of a group."""
    if app.default_command:
        return {name for argument in app.assemble_argument_collection() for name in argument.names}
    return set().union(*(options(app[name]) for name in app if not name.startswith("-")))


@each(PAGES)
def test_the_commands_and_options_in_the_text_exist(page):
    app = build_app()
    everywhere = options(app) | {"--help"}
    for span in re.findall(r"`((?:mastery |--)[^`]*)`", prose(page)):
        words, known = span.split(), everywhere
        if words[0] == "mastery":
            names, apps, _ = app.parse_commands(words[1:])
            assert names, span
            known = options(apps[-1])
        assert set(re.findall(r"--[\w-]+", span)) <= known, span


@each(PAGES)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{path}#{anchor}"
