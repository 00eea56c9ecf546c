"""How often the live drift alert's rule is met, with and without drift, beside two other rules.

Run: python benchmarks/drift_alert.py LEARNER_DATA
A window is 2,000 responses in a row, the fewest that the alert acts on and so the noisiest.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from mastery.batch import simulate, train
from mastery.batch.evaluation.scores import score
from mastery.models import Model
from mastery.models.replay import replay
from mastery.schemas.readers import read_log

WINDOW = 2000


def cases(data: Path) -> Iterator[tuple[str, Model, pd.DataFrame]]:
    log = simulate().log
    earlier = log["timestamp"] < "2024-09-01T00:00Z"
    yield "simulated, no drift", train(log[earlier]), log[~earlier]

    folder = data / "assistments_years"
    log, q_matrix = read_log(folder / "log.csv"), folder / "q_matrix.csv"
    half = log["student"].isin(log["student"].unique()[::2])
    yield "ASSISTments, every other student", train(log[half], q_matrix=q_matrix), log[~half]
    earlier = log["timestamp"] < "2005-09-01T00:00Z"
    yield "ASSISTments, after 2004-05", train(log[earlier], q_matrix=q_matrix), log[~earlier]


def main() -> None:
    for name, model, log in cases(Path(sys.argv[1])):
        trained = model.training.figures
        responses = replay(log.reset_index(drop=True), model).sort_values(
            "timestamp", kind="stable"
        )
        starts = range(0, len(responses) - WINDOW + 1, WINDOW)
        windows = [responses[start : start + WINDOW] for start in starts]
        scores = [score(window["correct"], window["expected"]) for window in windows]
        calibration = sum(s.calibration_error > trained.calibration_error + 0.04 for s in scores)
        auc = sum(s.auc < trained.auc - 0.03 for s in scores)
        loss = sum(s.log_loss > trained.log_loss + 0.05 for s in scores)
        print(
            f"{name}: of {len(scores)} windows, calibration error up 0.04 in {calibration}, "
            f"AUC down 0.03 in {auc}, log loss up 0.05 in {loss}"
        )


if __name__ == "__main__":
    main()
