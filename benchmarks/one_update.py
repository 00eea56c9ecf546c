"""One update from Python: `Tracker.update` beside pyBKT's `Roster.update_state`, in one run."""

import random
import time
from statistics import median

import pandas as pd
from pyBKT.models import Model, Roster

from mastery.batch import simulate, train
from mastery.models import Tracker

CALLS = 20_000
RUNS = 5


def main() -> None:
    course, draw = simulate(tags=False), random.Random(0)
    model = train(course.log, q_matrix=course.q_matrix, rule="every", variant="plain")
    students, questions = [f"s{number}" for number in range(1000)], list(model.q_matrix)
    answers = [
        (draw.choice(students), draw.choice(questions), draw.random() < 0.7) for _ in range(CALLS)
    ]
    rows = [
        (number, student, "skill", int(right)) for number, (student, _, right) in enumerate(answers)
    ]
    peer = Model(num_fits=1, parallel=False)
    peer.fit(
        data=pd.DataFrame(rows[:500], columns=["order_id", "user_id", "skill_name", "correct"])
    )
    tracker, roster = Tracker(model), Roster(students, "skill", model=peer)
    updates = {
        "Tracker.update": lambda student, question, right: tracker.update(
            {"student": student, "question": question, "correct": right}
        ),
        "Roster.update_state": lambda student, _, right: roster.update_state(
            "skill", student, int(right)
        ),
    }
    seconds: dict[str, list[float]] = {name: [] for name in updates}
    for _ in range(RUNS):
        for name, update in updates.items():
            started = time.process_time()
            for answer in answers:
                update(*answer)
            seconds[name].append((time.process_time() - started) / CALLS)
    ours, theirs = map(median, seconds.values())
    print(f"Tracker.update {ours * 1e6:.1f} µs, Roster.update_state {theirs * 1e6:.1f} µs")
    print(f"ours takes {ours / theirs:.2f} of its time")


if __name__ == "__main__":
    main()
