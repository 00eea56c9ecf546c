import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace
from rich.console import Console

from mastery.batch import simulate
from mastery.cli.demo.board import Board
from mastery.cli.demo.command import demo
from mastery.cli.demo.view import LiveView, summary_table
from mastery.schemas import Deleted, InputError
from mastery.schemas.readers import write_log
from mastery.streams.local.ports import is_free
from support.commands import MASTERY, mastery
from support.manual import ROOT
from support.updates import event_of
from support.waiting import wait_for


@pytest.fixture
def no_kafka(tmp_path):
    """Settings under which the jars cannot be had."""
    mirror = (tmp_path / "no-mirror").as_uri()
    return {"MASTERY_CACHE_DIR": str(tmp_path / "cache"), "MASTERY_MAVEN_MIRROR": mirror}


@pytest.fixture
def in_process(no_kafka, monkeypatch):
    """Runs the demo here, without its signal handlers."""
    monkeypatch.setattr("mastery.cli.demo.command.interrupt_on_termination", lambda: None)
    for name, value in no_kafka.items():
        monkeypatch.setenv(name, value)
    return demo


def test_kafka_and_the_fallback_give_the_same_mastery(runtime, no_kafka, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    environment = os.environ | {"TMPDIR": str(scratch), "MASTERY_PREFIX": "the-users-own"}
    streamed = json.loads(mastery("demo", "--once", "--json", env=environment, cwd=tmp_path).stdout)
    assert not list(scratch.glob("mastery-demo-*"))
    fallback = mastery("demo", "--json", "--html", tmp_path / "f.html", env=os.environ | no_kafka)
    assert re.search("Kafka cannot run here: cannot fetch .*no-mirror", fallback.stderr)
    assert streamed == json.loads(fallback.stdout) | {"kafka": True}
    assert streamed["simulated"]
    assert streamed["events"] > streamed["inputs"]["applied"] > 20_000
    assert {"loops", "recursion"} < {skill["skill"] for skill in streamed["skills"]}
    assert all(0 < skill["mastered"] <= skill["students"] for skill in streamed["skills"])
    readme = (ROOT / "README.md").read_text()
    shown = re.findall(r"^(\w+) +(\d+) +(\d+)  ━", readme, re.MULTILINE)
    assert shown == [tuple(map(str, skill.values())) for skill in streamed["skills"][:3]]
    for step in ("Model", "Stream", "Drift", "Retrain"):
        assert re.search(f"^{step}  .*", readme, re.MULTILINE)[0] in fallback.stderr

    loop = streamed["retraining"]
    assert loop.pop("decision") == "published"
    errors = {when: scores["calibration_error"] for when, scores in loop.items()}
    assert min(errors["drifted"], errors["stale"]) > max(errors["trained"], errors["recovered"])
    assert "Drift found" in (tmp_path / "demo-drift.html").read_text()


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -9)])
def test_it_stays_up_on_a_users_log_and_leaves_nothing_behind(runtime, tmp_path, ending, status):
    write_log(simulate(students=20, questions=12, skills=3).log, tmp_path / "log.csv")
    output = tmp_path / "output"
    with output.open("w") as file:
        process = subprocess.Popen(
            [MASTERY, "demo", "--log", tmp_path / "log.csv"],
            stdout=file,
            stderr=file,
            env=os.environ | {"TMPDIR": str(tmp_path), "PATH": os.defpath},
        )
    try:
        wait_for(
            lambda: "/metrics" in output.read_text() or process.poll() is not None, "the end", 240
        )
        ports = {int(port) for port in re.findall(r"127\.0\.0\.1:(\d+)", output.read_text())}
        assert [is_free(port) for port in ports] == [False, False], output.read_text()
        assert list(tmp_path.glob("mastery-demo-*/topics"))
    finally:
        process.send_signal(ending)
    assert process.wait() == status

    def nothing_is_left():
        return all(map(is_free, ports)) and not list(tmp_path.glob("mastery-demo-*"))

    wait_for(nothing_is_left, "the servers and their folder to go", timeout=20 if status else 0)
    assert f"  {Path(MASTERY).resolve()} watch --broker" in output.read_text()
    assert "simulated" not in output.read_text()
    assert "conditionals" in output.read_text()
    assert "Traceback" not in output.read_text()


def test_a_log_of_one_student_is_tracked_with_its_q_matrix(in_process, tmp_path, capsys):
    (tmp_path / "log.csv").write_text("student,question,correct\n" + "s1,q1,1\n" * 3)
    (tmp_path / "q.csv").write_text("question,skill\nq1,loops\n")
    in_process(log=tmp_path / "log.csv", q_matrix=tmp_path / "q.csv", json=True, seconds=0)
    summary = json.loads(capsys.readouterr().out)
    assert summary["skills"] == [{"skill": "loops", "students": 1, "mastered": 1}]


def test_a_q_matrix_needs_a_log(in_process):
    with pytest.raises(InputError, match="give --log too"):
        in_process(q_matrix=Path("q.csv"))


def test_a_page_that_cannot_be_written_is_refused_before_the_work(in_process, tmp_path):
    with pytest.raises(InputError, match="--html"):
        in_process(html=tmp_path / "missing" / "drift.html")


def test_the_board_follows_lost_mastery_and_tombstones():
    board = Board()
    board.add([replace(event_of(student), mastered=True) for student in ("s1", "s2", "s3")])
    board.add([event_of("s1"), Deleted("py101", "s2", "loops")])
    assert board.tallies() == [("loops", 2, 1)]


@pytest.mark.parametrize(("width", "height"), [(80, 24), (50, 16), (200, 60)])
def test_the_view_fits_the_terminal_and_shows_users_text_as_text(width, height):
    log = simulate(students=60, questions=10).log.assign(group="[red]9b")
    board = Board()
    for number in range(40):
        skill = f"[/]\x1b[2J{number}" + "long " * number
        board.add([replace(event_of("s01", skill=skill), change="gained")])
    console = Console(width=width, height=height, color_system=None)
    with console.capture() as live:
        console.print(LiveView(board, log).render(10, console.size))
    with console.capture() as summary:
        console.print(summary_table(board))
    assert len(live.get().splitlines()) <= height
    for shown in (live.get(), summary.get()):
        assert r"[/]\x1b[2J0" in shown
        assert "\x1b" not in shown
