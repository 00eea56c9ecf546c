"""From responses to a named Q-matrix, by any of the domain models."""

from collections.abc import Callable, Iterable
from typing import Literal, get_args

import numpy as np
import pandas as pd
from msgspec import Struct, field

from mastery.batch.domain.als import als
from mastery.batch.domain.answers import Answers, Cells
from mastery.batch.domain.co_practice import co_practised
from mastery.batch.domain.matching import as_cells, from_cells
from mastery.batch.domain.naming import distinct, name_skills, typical_questions
from mastery.batch.domain.search import PLACING_ANSWERS_A_QUESTION, Method, Search
from mastery.batch.q_matrix import QMatrix, placed
from mastery.models.training_record import Change
from mastery.schemas import limits
from mastery.schemas.errors import InputError
from mastery.schemas.mastery_event import GENERAL_SKILL

Domain = Literal[
    "expert", "hill-climbing", "als-expert", "als-hill-climbing", "dina", "co-practice"
]
MOST_SKILLS = limits.SKILLS_ON_A_QUESTION


class LearnedSkill(Struct, frozen=True):
    """A skill's size and typical questions. Its name is from `previous`, `tags` or a `number`."""

    questions: int
    typical: list[str]
    named_from: str


class LearnedDomain(Struct, frozen=True, kw_only=True):
    """A Q-matrix and how it came about.

    `unplaced` lists the log's questions that have no skill but `(general)`. `skills` describes
    learned skills, and is empty for an expert's. `bic` is empty unless it chose their number.
    """

    domain: Domain
    q_matrix: dict[str, tuple[str, ...]]
    unplaced: list[str]
    skills: dict[str, LearnedSkill] = field(default_factory=dict)
    bic: dict[int, float] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)


def learn_q_matrix(
    responses: pd.DataFrame,
    *,
    domain: Domain = "dina",
    skills: int | None = None,
    expert: QMatrix | None = None,
    tags: QMatrix | None = None,
    previous: QMatrix | None = None,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> LearnedDomain:
    """Give each question its skills, from the columns `student`, `question` and `correct`.

    `expert` and `als-expert` start from `expert`, and from the platform's `tags` for questions that
    it lacks. `co-practice` groups the questions by the order of the responses. The others learn
    `skills` skills, or as many as BIC favours. Learned skills are named after the `previous`
    Q-matrix's, or else after the tags or the expert's. A question that the responses cannot place
    keeps its `previous` row.
    """
    given = {
        name: tuple(row)
        for source in (tags, expert)
        for name, row in (source or {}).items()
        if placed(row)
    }
    _check(domain, skills, given)
    if domain == "expert":
        return _completed(domain, given, sorted(responses["question"].unique()))
    everything = Answers.of(responses, seed=seed)
    previous, bic = previous or {}, dict[int, float]()
    if domain == "co-practice":
        answers, cells = everything, co_practised(responses, everything, previous, seed)
    else:
        answers = everything.placeable()
        if domain == "als-expert":
            refined = refine_expert(answers, given) | _unanswered(previous, answers)
            return _completed(domain, refined, everything.names, changes=_changes(given, refined))
        cells, bic = _searched(answers, domain, skills, seed, progress)
    if not cells.any():
        return _completed(domain, _with_previous({}, previous), everything.names)
    learned, described = _named(answers, distinct(cells), previous, given)
    q_matrix = _with_previous(learned, previous)
    return _completed(domain, q_matrix, everything.names, skills=described, bic=bic)


def _searched(
    answers: Answers,
    method: Method,
    skills: int | None,
    seed: int,
    progress: Callable[[str], None] | None,
) -> tuple[Cells, dict[int, float]]:
    """Return a method's Q-matrix, and each number of skills' BIC if that chose the number."""
    if not answers.questions:
        return np.zeros((0, 0), np.bool_), {}
    search = Search(answers, seed=seed)
    bic = {} if skills else search.bics(progress)
    if skills and progress:
        progress(f"Learning a Q-matrix with k = {skills}")
    return search.learn(method, skills or min(bic, key=bic.__getitem__)), bic


def _named(
    answers: Answers, cells: Cells, previous: QMatrix, tags: QMatrix
) -> tuple[dict[str, tuple[str, ...]], dict[str, LearnedSkill]]:
    """Return the rows of the questions that have a skill, and a description of each skill."""
    named = name_skills(list(answers.names), cells, previous, tags)
    rows = from_cells(answers.names, cells, [name for name, _ in named])
    described = zip(named, cells.sum(axis=0), typical_questions(answers, cells), strict=True)
    return {question: row for question, row in rows.items() if row}, {
        name: LearnedSkill(int(size), typical, origin)
        for (name, origin), size, typical in described
    }


def refine_expert(answers: Answers, expert: QMatrix) -> dict[str, tuple[str, ...]]:
    """Run ALS from an expert's Q-matrix. A question with too few answers keeps its row."""
    refined = {question: tuple(skills) for question, skills in expert.items()}
    names, start = as_cells(expert, list(answers.names))
    if names:
        cells = als(answers.covering(PLACING_ANSWERS_A_QUESTION), start)
        for question, skills in from_cells(answers.names, cells, names).items():
            if set(skills) != set(refined.get(question, ())):
                refined[question] = skills
    return refined


def _unanswered(previous: QMatrix, answers: Answers) -> dict[str, tuple[str, ...]]:
    answered = set(answers.names)
    return {
        name: tuple(row) for name, row in previous.items() if placed(row) and name not in answered
    }


def _with_previous(
    learned: dict[str, tuple[str, ...]], previous: QMatrix
) -> dict[str, tuple[str, ...]]:
    """Where this log says too little, keep the previous row, less any skill that it did replace."""
    retired = {skill for question in learned for skill in previous.get(question, ())}
    retired -= {skill for skills in learned.values() for skill in skills}
    kept = {
        question: tuple(skill for skill in placed(skills) if skill not in retired)
        for question, skills in previous.items()
    }
    return {question: skills for question, skills in kept.items() if skills} | learned


def _completed(
    domain: Domain,
    q_matrix: dict[str, tuple[str, ...]],
    questions: Iterable[str],
    *,
    skills: dict[str, LearnedSkill] | None = None,
    bic: dict[int, float] | None = None,
    changes: list[Change] | None = None,
) -> LearnedDomain:
    unplaced = [question for question in questions if not placed(q_matrix.get(question, ()))]
    return LearnedDomain(
        domain=domain,
        q_matrix=q_matrix | dict.fromkeys(unplaced, (GENERAL_SKILL,)),
        unplaced=unplaced,
        skills=skills or {},
        bic=bic or {},
        changes=changes or [],
    )


def _changes(before: QMatrix, after: QMatrix) -> list[Change]:
    rows = ((name, set(placed(before.get(name, ()))), set(placed(after[name]))) for name in after)
    return [
        Change(name, (*sorted(new - old),), (*sorted(old - new),))
        for name, old, new in rows
        if old != new
    ]


def _check(domain: str, skills: int | None, given: QMatrix) -> None:
    if domain not in get_args(Domain):
        raise InputError(f"domain must be one of {', '.join(get_args(Domain))}, not {domain!r}")
    if skills is not None and not 1 <= skills <= MOST_SKILLS:
        raise InputError(f"skills must be from 1 to {MOST_SKILLS}, not {skills}")
    if domain in ("expert", "als-expert"):
        if not given:
            raise InputError(f"the domain {domain} needs a Q-matrix, or a log with a skills column")
        if skills is not None:
            raise InputError(f"the domain {domain} takes the number of skills from the Q-matrix")
    if domain == "co-practice" and skills is not None:
        raise InputError("the domain co-practice finds its own number of skills")
