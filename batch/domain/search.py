"""The search for a Q-matrix: restarts, refinement and the number of skills.

Every start has its own seeded generator and ties go to the earliest, so threads change nothing.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from mastery.batch.domain import dina, hill_climbing, many_skills
from mastery.batch.domain.als import als
from mastery.batch.domain.answers import Answers, Cells
from mastery.batch.domain.states import EXACT_SKILLS
from mastery.batch.threads import in_threads

Method = Literal["hill-climbing", "als-hill-climbing", "dina"]


class Effort(NamedTuple):
    """How many climbs, trials of the best, rounds of redraws, second opinions and EM steps."""

    climbs: int
    trials: int
    redraws: int
    opinions: int
    final_steps: int


FULL = Effort(climbs=20, trials=5, redraws=2, opinions=4, final_steps=dina.STEPS)
# With thousands of questions, each step costs more and the starts mostly end alike.
LIGHT = Effort(climbs=6, trials=2, redraws=0, opinions=2, final_steps=8)
LIGHT_ABOVE_QUESTIONS = 2000
TRIAL_STEPS = 6
# The mean number of skills that a random start gives a question.
STARTING_SKILLS = 1.5
# The search for k ends after this many values in a row fail to lower the BIC.
PATIENCE = 2

# Three nested samples: rival starts are tried on the first, the winner is fitted on the second,
# and the third places the questions that are too rare for those.
TRIAL_ANSWERS, TRIAL_ANSWERS_A_QUESTION = 60_000, 100
FIT_ANSWERS, FIT_ANSWERS_A_QUESTION, MOST_FIT_ANSWERS = 400_000, 200, 2_000_000
PLACING_ANSWERS_A_QUESTION, PLACING_STEPS = 2_000, 4


class Search:
    """Learns Q-matrices from a table of placeable answers, and remembers what methods share."""

    def __init__(self, answers: Answers, *, seed: int = 0) -> None:
        self.answers, self.seed = answers, seed
        wanted = max(FIT_ANSWERS, FIT_ANSWERS_A_QUESTION * answers.questions)
        self.sample = answers.sample(min(wanted, MOST_FIT_ANSWERS))
        wanted = max(TRIAL_ANSWERS, TRIAL_ANSWERS_A_QUESTION * self.sample.questions)
        self.trial = self.sample.sample(wanted)
        self._effort = LIGHT if self.sample.questions > LIGHT_ABOVE_QUESTIONS else FULL
        self._words = hill_climbing.pack(self.sample)
        self._climbs: dict[int, list[Cells]] = {}
        self._fits: dict[int, dina.Fit] = {}

    def learn(self, method: Method, skills: int) -> Cells:
        """Return a method's Q-matrix, with a row for each question of `self.answers`."""
        cells = self.fit(skills).cells if method == "dina" else self.climbs(skills)[0]
        if self.sample is not self.answers:
            cells = self._placing.rows_from(self.sample, cells)
            if method == "dina":
                place = dina.dina if skills <= EXACT_SKILLS else many_skills.fit
                cells = place(self._placing, cells, PLACING_STEPS).cells
            else:
                words = hill_climbing.pack(self._placing)
                cells = _climb(self._placing, words, cells, PLACING_STEPS).cells
        return als(self._placing, cells) if method == "als-hill-climbing" else cells

    def bics(self, progress: Callable[[str], None] | None = None) -> dict[int, float]:
        """Return the BIC of DINA's fit with 1, 2, ... skills, until more stop helping."""
        bics: dict[int, float] = {}
        for skills in range(1, min(EXACT_SKILLS, self.sample.questions) + 1):
            if progress:
                progress(f"Learning a Q-matrix with k = {skills}")
            bics[skills] = dina.bic(self.sample, self.fit(skills))
            if skills - min(bics, key=bics.__getitem__) >= PATIENCE:
                break
        return bics

    def climbs(self, skills: int) -> list[Cells]:
        """Climb from random Q-matrices, and return the different results, best first."""

        def run(number: int) -> hill_climbing.Climb:
            random = np.random.default_rng([self.seed, skills, number])
            start = random.random((self.sample.questions, skills)) < STARTING_SKILLS / skills
            return _climb(self.sample, self._words, start, hill_climbing.STEPS)

        if skills not in self._climbs:
            climbs = in_threads(run, range(self._effort.climbs if skills > 1 else 1))
            climbs.sort(key=lambda climb: climb.error)
            self._climbs[skills] = _different(climb.cells for climb in climbs)
        return self._climbs[skills]

    def fit(self, skills: int) -> dina.Fit:
        """Refine the best climbs by ALS and DINA, then try the likeliest with skills redrawn."""
        if skills not in self._fits:
            best_climbs = self.climbs(skills)[: self._effort.trials]
            starts = [self.trial.rows_from(self.sample, cells) for cells in best_climbs]
            fits = in_threads(self._try, starts)
            best = max(fits, key=lambda fit: fit.merit)
            # Where most starts end in one place, there is no better one nearby.
            if sum(_key(fit.cells) == _key(best.cells) for fit in fits) * 2 <= len(fits):
                best = self._redraw(best)
            self._fits[skills] = self._settle(
                self.sample, self.sample.rows_from(self.trial, best.cells), self._effort.final_steps
            )
        return self._fits[skills]

    def _redraw(self, best: dina.Fit) -> dina.Fit:
        """A poor optimum has two skills as one and another to spare, so redraw the spare one."""
        questions, skills = best.cells.shape
        random = np.random.default_rng([self.seed, skills, self._effort.climbs])
        for _ in range(self._effort.redraws):
            starts = [best.cells.copy(), best.cells.copy()]
            for start, spare in zip(starts, _spare_first(best.cells), strict=False):
                start[:, spare] = random.random(questions) < STARTING_SKILLS / skills
            best = max([best, *in_threads(self._try, starts)], key=lambda fit: fit.merit)
        return best

    def _try(self, start: Cells) -> dina.Fit:
        return self._settle(self.trial, als(self.trial, start), TRIAL_STEPS)

    def _settle(self, answers: Answers, start: Cells, steps: int) -> dina.Fit:
        if start.shape[1] > EXACT_SKILLS:
            return many_skills.fit(answers, start, steps)
        return dina.settle(answers, start, steps, self._effort.opinions)

    @cached_property
    def _placing(self) -> Answers:
        if self.sample is self.answers:
            return self.answers
        return self.answers.covering(PLACING_ANSWERS_A_QUESTION)


def _climb(
    answers: Answers, words: hill_climbing.Words, start: Cells, steps: int
) -> hill_climbing.Climb:
    if start.shape[1] > EXACT_SKILLS:
        return many_skills.climb(answers, start, min(steps, many_skills.STEPS))
    return hill_climbing.climb(answers, words, start, steps)


def _spare_first(cells: Cells) -> list[int]:
    """Order skills by the number of questions that they have outside their most similar skill."""
    shared = cells.T.astype(np.intp) @ cells
    sizes = shared.diagonal().copy()
    np.fill_diagonal(shared, 0)
    return [int(skill) for skill in np.argsort(sizes - shared.max(axis=1), kind="stable")]


def _key(cells: Cells) -> tuple[bytes, ...]:
    """Q-matrices that differ only in the order of their skills have the same key."""
    return tuple(sorted(column.tobytes() for column in cells.T))


def _different(matrices: Iterable[Cells]) -> list[Cells]:
    found: dict[tuple[bytes, ...], Cells] = {}
    for cells in matrices:
        found.setdefault(_key(cells), cells)
    return list(found.values())
