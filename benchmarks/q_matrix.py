"""How well and how fast Q-matrices are learned, on 8,000 simulated students and 29 questions.

python benchmarks/q_matrix.py recovery   # the share of planted cells that are found
python benchmarks/q_matrix.py number     # the number of skills that BIC chooses
python benchmarks/q_matrix.py sparse     # two real logs instead, from LEARNER_DATA
python benchmarks/q_matrix.py speed      # the paper's ten Q-matrices, and all of compare
python benchmarks/q_matrix.py scale      # 10 million responses of 200,000 students
"""

import argparse
import os
import statistics
import sys
import time
from pathlib import Path

import pandas as pd

from mastery.batch import compare, train
from mastery.batch.domain import learn_q_matrix, match_skills
from mastery.batch.domain.answers import Answers
from mastery.batch.domain.search import Search
from mastery.batch.evaluation.scores import auc
from mastery.models.replay import replay
from mastery.schemas.mastery_event import GENERAL_SKILL
from mastery.schemas.readers import read_log

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.planted import planted

# The search was developed on seeds below 100.
FIRST_SEED = 1000
CONDITIONS = {
    "10% slip and guess": {},
    "10% to 30%, by question": {"noise": (0.1, 0.3)},
    "10%, half missing": {"missing": 0.5},
}


def recovery(options: argparse.Namespace) -> None:
    for skills in options.skills:
        for name, condition in CONDITIONS.items():
            shares = []
            for seed in range(FIRST_SEED, FIRST_SEED + options.seeds):
                log, truth = planted(skills, seed, **condition)
                learned = learn_q_matrix(log, domain=options.domain, skills=skills)
                shares.append(1 - match_skills(learned.q_matrix, truth).differing)
            mean, least = statistics.mean(shares), min(shares)
            print(f"k = {skills}, {name}: mean {mean:.2%}, least {least:.2%}", flush=True)


def number(options: argparse.Namespace) -> None:
    for skills in options.skills:
        seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
        found = [len(learn_q_matrix(planted(skills, seed)[0]).skills) for seed in seeds]
        print(f"k = {skills}: found {found}", flush=True)


def sparse(options: argparse.Namespace) -> None:
    print("| Log | Q-matrix | Skills | Plain BKT's AUC | The forecast's AUC |")
    for name in ("assistments09", "statics"):
        folder = Path(os.environ["LEARNER_DATA"]) / name
        log, test = read_log(folder / "train.csv"), read_log(folder / "test.csv")
        for given in ({"domain": "dina"}, {}, {"q_matrix": folder / "q_matrix.csv"}):
            model = train(log, variant="plain", **given)
            responses = replay(test, model)
            bkt, forecast = (auc(responses["correct"], responses[n]) for n in ("bkt", "expected"))
            skills = len(model.skills.keys() - {GENERAL_SKILL})
            domain = model.training.domain
            print(f"| {name} | {domain} | {skills} | {bkt:.3f} | {forecast:.3f} |", flush=True)


def speed(options: argparse.Namespace) -> None:
    # The kernels are compiled once on a machine, and that is not what is measured.
    compare(*planted(3, 0, students=50))
    for skills in options.skills:
        log, truth = planted(skills, FIRST_SEED, noise=(0.1, 0.3))
        start = time.perf_counter()
        search = Search(Answers.of(log).placeable())
        for k in range(1, 11):
            search.learn("hill-climbing", k)
            search.learn("als-hill-climbing", k)
        learned = time.perf_counter()
        compare(log, truth)
        print(
            f"k = {skills}: ten Q-matrices by hill climbing and ALS {learned - start:.2f} s, "
            f"compare {time.perf_counter() - learned:.1f} s",
            flush=True,
        )


def scale(options: argparse.Namespace) -> None:
    for skills in options.skills:
        log, truth = planted(skills, FIRST_SEED, students=200_000, questions=200, missing=0.75)
        log = log.astype({"student": pd.CategoricalDtype(), "question": pd.CategoricalDtype()})
        start = time.perf_counter()
        learned = learn_q_matrix(log)
        took, differing = (
            time.perf_counter() - start,
            match_skills(learned.q_matrix, truth).differing,
        )
        print(
            f"k = {skills}, {len(log):,} responses: {took:.1f} s, "
            f"{len(learned.skills)} skills, {1 - differing:.2%} of cells",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (recovery, number, sparse, speed, scale)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--skills", type=int, nargs="+", default=range(3, 9))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--domain", default="dina")
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
