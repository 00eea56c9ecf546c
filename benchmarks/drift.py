"""How often `drift` is right, and how long it takes.

python benchmarks/drift.py false-alarms FIRST_SEED RUNS [COHORT ...]   (real ones need LEARNER_DATA)
python benchmarks/drift.py planted FIRST_SEED RUNS
python benchmarks/drift.py paper
python benchmarks/drift.py light

The first two print a line of JSON for each run, then the totals. They use the light setting, whose
verdict on logs of this size is the full one's.
"""

import json
import os
import resource
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from mastery.batch import simulate
from mastery.batch.drift_analysis import drift
from mastery.schemas.readers import read_log, read_q_matrix

# Where the students come from, and the share of them that each made-up period gets.
COHORTS = {
    "simulated": ("simulated", (1, 1)),
    "simulated-4-periods": ("simulated", (1, 1, 1, 1)),
    "assistments-equal": ("assistments_years", (1, 1)),
    "assistments-unequal": ("assistments_years", (1, 6)),
    "statics-equal": ("statics", (1, 1)),
    "statics-unequal": ("statics", (1, 4)),
    "c-equal": ("c_programming", (1, 1)),
    "c-unequal": ("c_programming", (1, 4)),
}
PLANTED = ("loops", "lists", "files")
Run = tuple[str, dict[str, float]]


@cache
def real(name: str) -> tuple[pd.DataFrame, dict[str, tuple[str, ...]]]:
    folder = Path(os.environ["LEARNER_DATA"]) / name
    log = read_log(folder / ("train.csv" if name == "statics" else "log.csv"))
    if name == "c_programming":
        # It has no Q-matrix, so each lab stands for a skill.
        return log, {question: (question[:5],) for question in log["question"].unique()}
    return log, read_q_matrix(folder / "q_matrix.csv")


def false_alarms(seeds: range, cohorts: list[str]) -> Iterator[Run]:
    """Deal one cohort's students into periods at random, so that nothing has drifted."""
    for cohort in cohorts or COHORTS:
        source, shares = COHORTS[cohort]
        for seed in seeds:
            if source == "simulated":
                made = simulate(students=600, questions=50, years=1, tags=False, seed=seed)
                log, q_matrix = made.log, made.q_matrix
            else:
                log, q_matrix = real(source)
            student, names = pd.factorize(log["student"])
            place = np.random.default_rng(seed).permutation(len(names)) / len(names)
            period = np.searchsorted(np.cumsum(shares) / sum(shares), place, side="right")
            log = log.assign(period=pd.array(period.astype(str), dtype="str").take(student))
            report = drift(log, q_matrix, light=True, seed=seed)
            yield (
                cohort,
                {
                    "drifted": report.drifted,
                    "named a skill": bool(report.skills),
                    "named a question": bool(report.questions),
                    "mix changed": any(each.changed for each in report.mix),
                    "least p": min(pair.p_value for pair in report.pairs),
                },
            )


def planted(seeds: range) -> Iterator[Run]:
    """Make three of ten skills harder in the second of two years of 2,000 students each."""
    for seed in seeds:
        made = simulate(
            students=4_000, questions=50, drift=PLANTED, drift_size=1.25, tags=False, seed=seed
        )
        report = drift(made.log, made.q_matrix, rule="every", light=True, seed=seed)
        named = {each.skill for each in report.skills}
        yield (
            "planted",
            {
                "AUC loss": report.pairs[0].auc_loss["bkt"],
                "drifted": report.drifted,
                "named all the planted": named >= set(PLANTED),
                "named no other": named <= set(PLANTED),
            },
        )


def tally(runs: Iterator[Run]) -> None:
    found = defaultdict(list)
    for cohort, figures in runs:
        print(json.dumps({"cohort": cohort} | figures), flush=True)
        found[cohort].append(figures)
    for cohort, each in found.items():
        means = ", ".join(f"{name} {fmean(run[name] for run in each):.3f}" for name in each[0])
        print(f"{cohort}, means of {len(each)} runs: {means}", file=sys.stderr)


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def timed(students: int, **options: object) -> None:
    """Four years, in which a student has 34 assignments of about 11 submissions each."""
    made = simulate(students=students, questions=300, years=4, drift=PLANTED)
    before, wall, cpu = peak_gigabytes(), time.perf_counter(), time.process_time()

    def progress(step: str) -> None:
        spent = f"{time.perf_counter() - wall:4.0f} s {time.process_time() - cpu:4.0f} CPU-s"
        print(spent, step, file=sys.stderr)

    report = drift(made.log, progress=progress, **options)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{len(made.log):,} submissions; {report.protocol}; {', '.join(report.models)}")
    print(f"{wall:.0f} s, {cpu:.0f} CPU-seconds. {report.verdict}")
    print(f"Peak memory {peak_gigabytes():.1f} GB, of which making the log took {before:.1f}")


def main(study: str, *rest: str) -> None:
    if study == "paper":
        timed(8_000, rule="every")
    elif study == "light":
        timed(27_000, light=True)
    else:
        seeds = range(int(rest[0]), int(rest[0]) + int(rest[1]))
        tally(planted(seeds) if study == "planted" else false_alarms(seeds, list(rest[2:])))


if __name__ == "__main__":
    main(*sys.argv[1:])
