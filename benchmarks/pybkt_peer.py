"""Fits pyBKT for fitting.py, which runs this under the Python that has pyBKT's C++ build."""

import json
import sys
import time
from pathlib import Path

import pandas as pd
import pyBKT
from pyBKT.models import Model


def rows(folder, name):
    """One row for each answer and skill, so that a question trains all its skills, as ours does."""
    answers = pd.read_csv(folder / name).reset_index()
    return answers.merge(pd.read_csv(folder / "q_matrix.csv")).rename(
        columns={"index": "order_id", "student": "user_id", "skill": "skill_name"}
    )


def main(folder, repeats, options):
    training, test = rows(folder, "train.csv"), rows(folder, "test.csv")
    runs = []
    for seed in range(repeats):
        model, data = Model(seed=seed), training.copy()
        start = time.perf_counter()
        model.fit(data=data, **options)
        seconds = time.perf_counter() - start
        forecasts = model.predict(data=test.copy()).groupby("order_id")["correct_predictions"]
        # pyBKT gives NaN on some thin skills. It gives 0.5 on those that it has not seen.
        runs.append({"seconds": seconds, "forecasts": forecasts.mean().fillna(0.5).tolist()})
    json.dump({"version": pyBKT.version, "runs": runs}, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), json.loads(sys.argv[3]))
