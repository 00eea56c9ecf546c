"""Random models and submissions that use every field."""

from datetime import UTC, datetime, timedelta

from mastery.models import Model, Policy, Skill
from mastery.models.model import Rates
from mastery.schemas import Submission

START = datetime(2025, 9, 1, tzinfo=UTC)
QUESTIONS = [f"q{number}" for number in range(12)]
SKILLS = ["loops", "lists", "strings", "recursion", "C++"]


def random_model(draw, rule=None, course="default"):
    policy = Policy(
        rule=rule or draw.choice(["every", "first", "average"]),
        pass_mark=draw.choice([0.5, 1.0]),
        verdict=draw.choice(["bkt", "ema", "nccr"]),
        ema_weight=draw.uniform(0.2, 0.8),
        nccr_streak=draw.randint(1, 4),
    )
    skills = {
        name: Skill(
            prior=draw.uniform(0.1, 0.6),
            learn=draw.uniform(0.05, 0.3),
            guess=draw.uniform(0.1, 0.4),
            slip=draw.uniform(0.05, 0.3),
            forget=draw.choice([0, 0.01]),
            by_question={draw.choice(QUESTIONS): Rates(guess=0.5, learn=0.01)},
        )
        for name in draw.sample(SKILLS, 4)
    }
    known = draw.sample(QUESTIONS, 9)
    return Model(
        course=course,
        policy=policy,
        skills=skills,
        q_matrix={q: tuple(draw.sample(sorted(skills), draw.randint(1, 2))) for q in known},
        medians={question: draw.choice([0.25, 0.5, 1.0]) for question in known},
    )


def random_outcome(draw):
    return draw.choice(
        [
            {"correct": draw.random() < 0.8},
            {"correct": draw.random() < 0.8, "assisted": draw.random() < 0.2},
            {"correct": draw.random() < 0.8, "score": draw.choice([0.25, 0.9])},
            {"score": draw.choice([0.0, 0.5, 1.0, 1.0, None])},
            {"tests_passed": draw.choice([0, 1, 2, 3, 3, 3]), "tests_total": 3},
        ]
    )


def random_submissions(draw, count, students, first=0, courses=("default",)):
    """Return submissions at distinct times, in order, numbered from `first`."""
    return [
        Submission(
            event_id=f"e{number}",
            course=draw.choice(courses),
            student=f"s{draw.randrange(students)}",
            question=draw.choice(QUESTIONS),
            timestamp=START + timedelta(seconds=number, microseconds=draw.randrange(10**6)),
            skills=draw.choice([(), (), ("tagged",), ("loops", "tagged")]),
            group=draw.choice([None] * 18 + ["9a", "9b"]),
            **random_outcome(draw),
        )
        for number in range(first, first + count)
    ]


def with_corrections(submissions, draw, share=0.15):
    """Return the submissions, followed by regrades and voids of some."""
    corrections = []
    for original in draw.sample(submissions, int(len(submissions) * share)):
        names = {field: getattr(original, field) for field in ("course", "student", "event_id")}
        for revision in draw.sample([0, 1, 2], draw.randint(1, 2)):
            if revision == 0 or draw.random() < 0.3:
                corrections.append(Submission(**names, revision=revision, void=True))
                continue
            regrade = Submission(
                **names,
                revision=revision,
                question=draw.choice([original.question, draw.choice(QUESTIONS)]),
                timestamp=original.timestamp + timedelta(days=revision),
                skills=draw.choice([(), (), ("retagged",)]),
                group=draw.choice([None, None, None, "9c"]),
                **random_outcome(draw),
            )
            corrections.append(regrade)
    return submissions + corrections
