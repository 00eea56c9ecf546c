"""How well `expected` forecasts held-out students, and what it costs.

python benchmarks/forecast.py accuracy [DATA]
python benchmarks/forecast.py speed [DATA]

DATA is the folder of learner data, or LEARNER_DATA.
"""

import argparse
import os
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from msgspec.structs import replace

from mastery.batch import train
from mastery.batch.evaluation.folds import student_folds
from mastery.batch.evaluation.scores import score
from mastery.models import Model, Tracker
from mastery.models.replay import replay
from mastery.schemas.log import to_inputs
from mastery.schemas.readers import read_log

# Those with no test.csv of their own hold out a fifth of their students.
LOGS = {
    "assistments09": "train.csv",
    "statics": "train.csv",
    "assistments_years": "log.csv",
    "codeworkout": "log.csv",
    "fraction_subtraction": "responses.csv",
    "c_programming": "log.csv",
}
REPEATS = 3


def trained(folder: Path) -> tuple[Model, pd.DataFrame, float]:
    """Return a model with default settings, a log of other students, and the training time."""
    log, q_matrix = read_log(folder / LOGS[folder.name]), folder / "q_matrix.csv"
    if (folder / "test.csv").exists():
        test = read_log(folder / "test.csv")
    else:
        held = student_folds(log["student"]) == 0
        log, test = log[~held].reset_index(drop=True), log[held].reset_index(drop=True)
    start = time.perf_counter()
    model = train(log, q_matrix=q_matrix if q_matrix.exists() else None)
    return model, test, time.perf_counter() - start


def accuracy(data: Path) -> Iterator[str]:
    yield "| Log | Forecast | AUC | BKT's AUC | Log loss | Calibration error | Training |"
    for name in LOGS:
        model, test, seconds = trained(data / name)
        responses = replay(test, model)
        ours, bkt = (score(responses["correct"], responses[each]) for each in ("expected", "bkt"))
        yield (
            f"| {name} | {model.forecast.kind if model.forecast else 'BKT'} | {ours.auc:.4f} "
            f"| {bkt.auc:.4f} | {ours.log_loss:.3f} | {ours.calibration_error:.4f} "
            f"| {seconds:.1f} s |"
        )


def speed(data: Path) -> Iterator[str]:
    model, _, _ = trained(data / "assistments09")
    log = read_log(data / "assistments09" / "train.csv").sample(frac=1, random_state=0)
    submissions = list(to_inputs(log.reset_index(drop=True)))
    for name, each in (("without", replace(model, forecast=None)), ("with", model)):
        batched, singly = [], []
        for _ in range(REPEATS):
            tracker, start = Tracker(each), time.process_time()
            for first in range(0, len(submissions), 2000):
                tracker.apply_valid(submissions[first : first + 2000])
            batched.append((time.process_time() - start) / len(submissions))
            start = time.process_time()
            for submission in submissions[:20_000]:
                tracker.update(replace(submission, event_id=None))
            singly.append((time.process_time() - start) / 20_000)
        yield (
            f"{name} the forecast: {min(batched) * 1e6:.2f} µs of CPU a submission in batches, "
            f"{min(singly) * 1e6:.1f} µs one at a time"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["accuracy", "speed"])
    parser.add_argument("data", type=Path, nargs="?", default=os.environ.get("LEARNER_DATA"))
    options = parser.parse_args()
    if options.data is None:
        parser.error("give the folder of learner data, or set LEARNER_DATA")
    for line in {"accuracy": accuracy, "speed": speed}[options.measure](options.data):
        print(line, flush=True)
