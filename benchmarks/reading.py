"""How long a million-row CSV takes to become a log: parsed, checked, given ids and sorted.

Run: python benchmarks/reading.py [ROWS]
Beside it stands pandas.read_csv, which only parses the file and its times.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from mastery.schemas.readers import read_log

REPEATS = 3


def shapes(rows: int) -> dict[str, pd.DataFrame]:
    """The same answers as three kinds of export. None has event ids, or is in time order."""
    draw = np.random.default_rng(0)
    questions = pd.Series(draw.integers(2_000, size=rows))
    moments = pd.Series(pd.to_datetime(draw.integers(1.60e9, 1.63e9, size=rows), unit="s"))
    untimed = pd.DataFrame(
        {
            "student": "student-" + pd.Series(draw.integers(20_000, size=rows)).astype(str),
            "question": "question-" + questions.astype(str),
            "correct": draw.integers(2, size=rows),
            "score": draw.integers(101, size=rows) / 100,
            "skills": "skill-" + (questions % 100).astype(str),
        }
    )
    return {
        "no times": untimed,
        "RFC 3339 times": untimed.assign(timestamp=moments.dt.strftime("%Y-%m-%dT%H:%M:%SZ")),
        "month-first times": untimed.assign(timestamp=moments.dt.strftime("%m/%d/%Y %H:%M:%S")),
    }


def seconds(read: Callable[[Path], pd.DataFrame], path: Path, rows: int) -> str:
    """Time a reader: the medians of the clock's seconds and the CPU's."""
    clock, cpu = [], []
    for _ in range(REPEATS):
        started = time.perf_counter(), time.process_time()
        assert len(read(path)) == rows
        clock.append(time.perf_counter() - started[0])
        cpu.append(time.process_time() - started[1])
    return f"{statistics.median(clock):.2f} s ({statistics.median(cpu):.2f} CPU)"


def with_pandas(path: Path) -> pd.DataFrame:
    frame = pd.read_csv(path)
    if "timestamp" in frame:
        frame["timestamp"] = pd.to_datetime(frame["timestamp"], utc=True)
    return frame


def main(rows: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        for name, frame in shapes(rows).items():
            frame.to_csv(path, index=False)
            print(f"{rows:,} rows, {name}, {path.stat().st_size / 1e6:.0f} MB")
            print(f"  read_log         {seconds(read_log, path, rows)}")
            print(f"  pandas.read_csv  {seconds(with_pandas, path, rows)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
