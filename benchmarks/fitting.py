"""Times BKT's fit beside pyBKT's C++ build, and `mastery train` from start to end.

pyBKT's wheel is pure Python, so build the C++ one in an environment of its own:

    python -m venv /tmp/pybkt
    /tmp/pybkt/bin/pip install 'numpy<2.4' 'scikit-learn<1.8' pandas requests setuptools wheel
    /tmp/pybkt/bin/pip install --no-deps --no-build-isolation --no-binary pyBKT pyBKT==1.4.3
    python benchmarks/fitting.py DATA --pybkt-python /tmp/pybkt/bin/python

DATA holds assistments09/ and statics/, each with train.csv, test.csv and q_matrix.csv.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

from mastery.batch.bkt import Variant, fit_skills
from mastery.batch.evaluation.scores import auc
from mastery.models.model import Model
from mastery.models.replay import replay
from mastery.schemas.readers import read_log, read_q_matrix

REPEATS = 3
# Each row's name, our variant, and pyBKT's options. Left to itself, pyBKT makes five starts.
CONTESTS = [
    ("defaults", Variant(), {}),
    ("pyBKT at one start", Variant(), {"num_fits": 1}),
    ("forgetting", Variant(forgetting=True), {"forgets": True}),
]


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def beside_pybkt(folder, python):
    """Time each fitter from a table in memory to its parameters, and score both on test.csv."""
    q_matrix, test = read_q_matrix(folder / "q_matrix.csv"), read_log(folder / "test.csv")
    responses = replay(read_log(folder / "train.csv"), Model())
    for name, variant, options in CONTESTS:
        # This first fit also loads the kernels.
        skills = fit_skills(responses, q_matrix, variant=variant)
        scored = replay(test, Model(skills=skills, q_matrix=q_matrix)).sort_values("row")
        ours = median(
            seconds(fit_skills, responses, q_matrix, variant=variant) for _ in range(REPEATS)
        )
        script = Path(__file__).with_name("pybkt_peer.py")
        command = [python, script, folder, str(REPEATS), json.dumps(options)]
        peer = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        if "C++" not in peer["version"]:
            sys.exit(f"{python} has pyBKT {peer['version']}, not the C++ build")
        theirs = median(run["seconds"] for run in peer["runs"])
        their_auc = mean(auc(scored["correct"], run["forecasts"]) for run in peer["runs"])
        print(
            f"{folder.name}, {name}: {ours:.3f} s against pyBKT's {theirs:.2f} s, "
            f"{theirs / ours:.0f} times as fast; "
            f"held-out AUC {auc(scored['correct'], scored['bkt']):.4f} against {their_auc:.4f}"
        )


def whole_command(folder):
    """Time the command on a machine that has yet to compile the kernels, and then once more."""
    given = ["--q-matrix", folder / "q_matrix.csv"]
    for name, options in (("with its Q-matrix", given), ("learning its Q-matrix", [])):
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "mastery.cli", "train", folder / "train.csv"]
            command += ["--out", Path(scratch, "model.json"), *options]
            environment = os.environ | {"NUMBA_CACHE_DIR": scratch}
            first, later = (
                seconds(subprocess.run, command, env=environment, capture_output=True, check=True)
                for _ in range(2)
            )
        print(f"train on {folder.name}, {name}: {later:.1f} s ({first:.1f} s the first time)")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", nargs="?", type=Path, default=os.environ.get("LEARNER_DATA"))
    parser.add_argument("--pybkt-python", help="a Python that has pyBKT's C++ build")
    parser.add_argument("--skip-train", action="store_true", help="do not time `mastery train`")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("give the folder of learner data, or set LEARNER_DATA")
    if arguments.pybkt_python:
        for name in ("assistments09", "statics"):
            beside_pybkt(arguments.data / name, arguments.pybkt_python)
    if not arguments.skip_train:
        whole_command(arguments.data / "assistments09")


if __name__ == "__main__":
    main()
