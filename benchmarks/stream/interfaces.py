"""Times every command, API route and public Python call, on logs of several sizes.

A command's time is from its start to its exit, with the kernels compiled already. The logs are
simulated, with test counts, times and tags.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import calls
import rig

from mastery.batch import simulate
from mastery.schemas.readers import write_log, write_q_matrix
from mastery.streams import Connection

MASTERY = Path(sys.executable).with_name("mastery")
_ROWS_OF_A_STUDENT = 120
_SMALLEST_TO_TRAIN = 5000
# From a small process, since a child's peak memory starts from its parent's.
_TIMER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
print(f"{time.perf_counter() - started:.2f} s, {megabytes:,.0f} MB")
"""

OFFLINE = [
    "track log.csv --q-matrix q.csv --out out.csv",
    "track log.csv --model model.json --out out.csv",
    "track log.csv --model model.json --events events.jsonl",
    "track log.csv --model model.json --html class.html",
    "student show STUDENT --log log.csv --model model.json",
    "evaluate log.csv --model model.json",
    "model show model.json",
    "model export model.json --q-matrix q2.csv",
    "model export model.json --pybkt parameters.csv",
    "model import parameters.csv --q-matrix q.csv --out imported.json",
    "simulate --students STUDENTS",
]
FITTING = ["compare log.csv", "drift log.csv", "train log.csv --domain dina --out learned.json"]
ONLINE = [
    "watch --from-start --until-idle 0",
    "export --out backup.parquet",
    "student show STUDENT",
    "student export STUDENT",
    "rejected",
    "model list",
    "model held",
]
LAST = [
    "student erase STUDENT --yes",
    "student restore STUDENT",
    "model rollback --to 1",
    "course erase default --yes",
    "course restore default",
]

table: defaultdict[str, dict[int, str]] = defaultdict(dict)


def run(command: str, folder: Path, **settings: str) -> str:
    """Run a command, and return its time and its peak memory."""
    words = [settings.get(word, word) for word in command.split()]
    options = {"cwd": folder, "env": os.environ | settings, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, "-c", _TIMER, MASTERY, *words], check=False, **options)
    if done.returncode:
        raise RuntimeError(f"{command}: {done.stderr}")
    return str(done.stdout.strip())


def each_call(call: Callable[[], object], times: int) -> str:
    """Return the mean time of a call, after a first that may compile."""
    call()
    started = time.perf_counter()
    for _ in range(times):
        call()
    seconds = (time.perf_counter() - started) / times
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:,.1f} ms"


def measure(rows: int, broker: str, folder: Path, fitting: bool) -> None:
    course = simulate(students=max(rows, _SMALLEST_TO_TRAIN) // _ROWS_OF_A_STUDENT, seed=rows)
    log = course.log.sample(rows, random_state=0).sort_index().reset_index(drop=True)
    (folder / "simulated.csv").unlink(missing_ok=True)
    write_log(log, folder / "log.csv")
    write_q_matrix(course.q_matrix, folder / "q.csv")
    connection, student = Connection(broker, prefix=f"rows{rows}"), log["student"][0]
    settings = {"STUDENT": student, "MASTERY_BROKER": broker, "MASTERY_PREFIX": connection.prefix}
    settings["STUDENTS"] = str(max(rows // _ROWS_OF_A_STUDENT, 2))

    def commands(*lines: str) -> None:
        for line in lines:
            table[f"`{line}`"][rows] = run(line, folder, **settings)
            print(rows, line, table[f"`{line}`"][rows], file=sys.stderr, flush=True)

    def repeat(timed: calls.Calls) -> None:
        for name, (call, times) in timed.items():
            table[name][rows] = each_call(call, times)

    if rows >= _SMALLEST_TO_TRAIN:
        commands("train log.csv --out model.json", *FITTING * fitting)
    else:
        rig.course_model().save(folder / "model.json")
        empty = {"XDG_CACHE_HOME": str(folder / "empty cache")}
        table["The very first `track`"][rows] = run(OFFLINE[1], folder, **empty)
        commands("--help")
    commands(*OFFLINE, "model publish model.json", "send log.csv")
    repeat(calls.in_process(log, folder, student))
    worker = rig.Worker(connection, folder)
    rig.wait_for(lambda: worker.applied() == rows)
    commands(*ONLINE)
    repeat(calls.through_kafka(log, connection, replace(connection, prefix=f"unread{rows}")))
    repeat(calls.over_http(worker.port, log, student))
    commands(*LAST)
    worker.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 100_000, 1_000_000])
    parser.add_argument("--no-fitting", action="store_true", help=f"leave out {FITTING}")
    options = parser.parse_args()
    with rig.local_kafka() as (broker, folder):
        for rows in options.rows:
            measure(rows, broker.address, folder, not options.no_fitting)
    print("| | " + " | ".join(f"{rows:,} rows" for rows in options.rows) + " |")
    print("|---|" + "--:|" * len(options.rows))
    for name, cells in table.items():
        print(f"| {name} | " + " | ".join(cells.get(rows, "") for rows in options.rows) + " |")


if __name__ == "__main__":
    main()
