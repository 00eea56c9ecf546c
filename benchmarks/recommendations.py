"""How long a recommendation takes, and how soon simulated students who follow them reach mastery.

python benchmarks/recommendations.py speed
python benchmarks/recommendations.py simulation
"""

import argparse
import random
import sys
import time
from pathlib import Path

import numpy as np

from mastery.batch import simulate, train
from mastery.models import Model, Tracker

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.forecasts import with_random_forecast
from support.practice import ORDERS, practise

QUESTIONS, SKILLS, HISTORY, CALLS = 20_000, 200, 500, 100
STUDENTS = 200


def speed() -> None:
    """The worst case: nothing is mastered, so the network runs on every question."""
    draw, skills = random.Random(0), [f"k{number}" for number in range(SKILLS)]
    q_matrix = {f"q{n}": tuple(draw.sample(skills, 1 + (n % 5 == 0))) for n in range(QUESTIONS)}
    tracker = Tracker(with_random_forecast(Model(q_matrix=q_matrix), draw))
    tracker.apply(
        {"student": "s", "question": question, "correct": False}
        for question in draw.sample(list(q_matrix), HISTORY)
    )
    for name, call in {
        f"recommend among {QUESTIONS:,}": lambda: tracker.recommend("s"),
        "the same, given as candidates": lambda: tracker.recommend("s", candidates=q_matrix),
        f"explain {HISTORY} responses": lambda: tracker.explain("s"),
    }.items():
        call()
        times = []
        for _ in range(CALLS):
            start = time.perf_counter()
            call()
            times.append((time.perf_counter() - start) * 1e3)
        print(f"{name}: median {np.median(times):.1f} ms, slowest {max(times):.1f} ms")


def simulation() -> None:
    course = simulate()
    model = train(course.log, rule="every")
    print("| Order | Questions to mastery, ± standard error | Skills truly known then |")
    for order in ORDERS:
        asked, known = np.transpose(
            [practise(model, course.model, order, seed) for seed in range(STUDENTS)]
        )
        error = asked.std(ddof=1) / STUDENTS**0.5
        print(f"| {order} | {asked.mean():.0f} ± {error:.0f} | {known.mean():.1%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "simulation"])
    {"speed": speed, "simulation": simulation}[parser.parse_args().measure]()
