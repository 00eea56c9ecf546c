"""Simulated students who learn, and who practise until the tracker finds every skill mastered."""

import random
from datetime import UTC, datetime, timedelta

from mastery.models import Tracker

ORDERS = ("recommended", "fixed", "random", "random among unmastered")
_START = datetime(2025, 9, 8, tzinfo=UTC)


def practise(model, truth, order, seed):
    """Return how many questions one student took, and the share of skills that they truly know.

    The tracker has `model`. The student follows `truth`, and needs all of a question's skills.
    """
    draw, tracker, questions = random.Random(seed), Tracker(model), list(truth.q_matrix)
    skills = sorted({skill for own in truth.q_matrix.values() for skill in own})
    known = {skill for skill in skills if draw.random() < truth.skills[skill].prior}
    unmastered = set(skills)
    asked = 0
    while unmastered:
        now = _START + timedelta(minutes=2 * asked)
        if order == "recommended":
            advice = tracker.recommend("s", count=1, at=now).questions
            question = (advice or tracker.recommend("s", recent=0, at=now).questions)[0].question
        elif order == "fixed":
            question = questions[asked % len(questions)]
        elif order == "random":
            question = draw.choice(questions)
        else:
            question = draw.choice([q for q in questions if unmastered & set(truth.q_matrix[q])])
        needs = truth.q_matrix[question]
        _, guess, slip, _ = truth.skills[needs[0]].rates(question)
        right = draw.random() < (1 - slip if known.issuperset(needs) else guess)
        known |= {skill for skill in needs if draw.random() < truth.skills[skill].learn}
        answer = {"student": "s", "question": question, "correct": right, "timestamp": now}
        for event in tracker.update(answer):
            (unmastered.discard if event.mastered else unmastered.add)(event.skill)
        asked += 1
    return asked, len(known) / len(skills)
