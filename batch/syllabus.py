"""The simulated course: its skills, its questions and their true parameters."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mastery.models.model import Model, Rates, Skill

SKILLS = (
    "variables",
    "conditionals",
    "loops",
    "strings",
    "lists",
    "functions",
    "dictionaries",
    "files",
    "recursion",
    "classes",
    "exceptions",
    "generators",
)
WEEKS = 34
_SHARE_WITH_TWO_SKILLS = 0.2

Floats = NDArray[np.float64]


def shifted(chance: Floats | float, log_odds: Floats | float) -> Floats:
    """Move a probability along the log-odds scale."""
    odds = np.exp(log_odds) * chance / np.subtract(1, chance)
    return np.asarray(odds / (1 + odds))


@dataclass(frozen=True)
class Syllabus:
    """Questions in the order taught. Prior and learn are by skill, the rest by question."""

    skills: tuple[str, ...]
    prior: Floats
    learn: Floats
    questions: list[str]
    needs: list[list[int]]
    week: NDArray[np.int64]
    tests: NDArray[np.int64]
    guess: Floats
    slip: Floats

    @classmethod
    def draw(cls, skills: int, questions: int, random: np.random.Generator) -> Self:
        """Make up a course that teaches its skills in turn, and comes back to earlier ones."""
        topic = np.arange(questions) % skills
        topic = topic[np.argsort(topic + random.exponential(1.2, questions))]
        second = (topic > 0) & (random.random(questions) < _SHARE_WITH_TWO_SKILLS)
        earlier = random.integers(0, np.maximum(topic, 1))
        difficulty = random.normal(0, 0.6, questions).clip(-1.2, 1.2)
        width = len(str(questions))
        return cls(
            skills=SKILLS[:skills],
            prior=random.uniform(0.15, 0.45, skills),
            learn=random.uniform(0.08, 0.2, skills),
            questions=[f"ex{number + 1:0{width}}" for number in range(questions)],
            needs=[
                [int(main), int(other)] if both else [int(main)]
                for main, other, both in zip(topic, earlier, second, strict=True)
            ],
            week=np.arange(questions) * min(WEEKS, max(questions // 4, 1)) // questions,
            tests=random.integers(4, 13, questions),
            guess=shifted(0.18, -difficulty),
            slip=shifted(0.1, difficulty),
        )

    def drifted(self, skills: tuple[str, ...], size: float) -> Self:
        """Make these skills rarer on arrival and slower to learn, and their questions harder."""
        by_skill = np.where(np.isin(self.skills, skills), size, 0.0)
        by_question = by_skill[[needs[0] for needs in self.needs]]
        return replace(
            self,
            prior=shifted(self.prior, -by_skill),
            learn=shifted(self.learn, -by_skill),
            guess=shifted(self.guess, -by_question),
            slip=shifted(self.slip, by_question / 2),
        )

    def model(self, course: str) -> Model:
        """Return the Q-matrix, with the parameters of a student of middling ability."""
        skills = {}
        for index, name in enumerate(self.skills):
            own = [question for question, needs in enumerate(self.needs) if index in needs]
            skills[name] = Skill(
                prior=float(self.prior[index]),
                learn=float(self.learn[index]),
                guess=float(self.guess[own].mean()),
                slip=float(self.slip[own].mean()),
                by_question={
                    self.questions[q]: Rates(guess=float(self.guess[q]), slip=float(self.slip[q]))
                    for q in own
                },
            )
        q_matrix = {
            question: tuple(self.skills[skill] for skill in needs)
            for question, needs in zip(self.questions, self.needs, strict=True)
        }
        return Model(course=course, skills=skills, q_matrix=q_matrix).checked()
