"""A synthetic Python course, whose Q-matrix, parameters and drift are known."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mastery.batch.syllabus import SKILLS, WEEKS, Syllabus, shifted
from mastery.models.model import Model
from mastery.schemas.errors import InputError
from mastery.schemas.submission import DEFAULT_COURSE

LAST_YEAR = 2024
_MOST_YEARS = 30
_MOST_STUDENTS_BY_QUESTIONS = 20_000_000
_CLASS_SIZE = 25
_ATTEMPTS = 5
_CHANCE_OF_TRYING = 0.93
_CHANCE_OF_RETRYING = 0.7
_DAY = 86_400

_ATTEMPT = np.dtype([("student", "i4"), ("question", "i4"), ("second", "i8"), ("passed", "i1")])


@dataclass(frozen=True)
class Simulation:
    """A log, with the truth behind it.

    `model` holds the first year's parameters, and `later_model` those of the years after it.
    They differ only on the questions of the `drifted` skills.
    """

    log: pd.DataFrame
    model: Model
    later_model: Model
    drifted: tuple[str, ...]

    @property
    def q_matrix(self) -> dict[str, tuple[str, ...]]:
        """Each question's true skills."""
        return self.model.q_matrix


def simulate(
    *,
    students: int = 400,
    questions: int = 100,
    skills: int = 10,
    years: int = 2,
    drift: Sequence[str] = (),
    drift_size: float = 1.5,
    tags: bool = True,
    course: str = DEFAULT_COURSE,
    seed: int = 0,
) -> Simulation:
    """Simulate a Python course that a new cohort takes each school year, up to 2024-25.

    The students are shared among the years, and each makes about 1.3 submissions a question.
    They pass all of a question's tests if they know all its skills, but for guesses and slips,
    and may learn from each attempt. From the second year on, the skills named in `drift` are
    harder by `drift_size` in log odds. With `tags`, each submission names its true skills.
    """
    drifted = (drift,) if isinstance(drift, str) else tuple(drift)
    _check_size(students, questions, skills, years, seed)
    _check_drift(drifted, drift_size, SKILLS[:skills], years)
    random = np.random.default_rng(seed)
    first = Syllabus.draw(skills, questions, random)
    later = first.drifted(drifted, drift_size)
    model = first.model(course)

    cohorts = np.array_split(np.arange(students), years)
    groups: list[str] = []
    parts: list[NDArray[Any]] = []
    for age, cohort in enumerate(cohorts):
        year = LAST_YEAR - years + 1 + age
        groups += [f"{year}-class-{place // _CLASS_SIZE + 1}" for place in range(len(cohort))]
        parts += _school_year(later if age else first, cohort, year, random)
    attempts = np.concatenate(parts)
    del parts
    attempts = attempts[np.argsort(attempts["second"], kind="stable")]
    log = _as_log(attempts, first, model, groups, tags, seed)
    return Simulation(log, model, later.model(course), drifted)


def _school_year(
    syllabus: Syllabus, cohort: NDArray[np.int64], year: int, random: np.random.Generator
) -> Iterator[NDArray[Any]]:
    """Yield a cohort's first attempts at a question, then their second, and so on."""
    size = len(cohort)
    ability = random.normal(0, 0.6, size)
    known = random.random((len(syllabus.skills), size)) < shifted(syllabus.prior[:, None], ability)
    learn = shifted(syllabus.learn[:, None], ability)
    term_starts = int(np.datetime64(f"{year}-09-08", "s").astype(np.int64))
    days_apart = 7 * (WEEKS // (int(syllabus.week[-1]) + 1))
    clock = np.zeros(size, np.int64)

    for question, needs in enumerate(syllabus.needs):
        week, tests = syllabus.week[question], syllabus.tests[question]
        if question == 0 or week != syllabus.week[question - 1]:
            day = week * days_apart + random.integers(0, 5, size)
            sits_down = term_starts + day * _DAY + random.integers(8 * 3600, 19 * 3600, size)
            clock = np.maximum(clock, sits_down)
        # A long course is worked faster, so that each assignment still ends within its week.
        longest_pause = int(np.clip(_DAY * WEEKS // len(syllabus.needs), 2, 600))
        trying = np.flatnonzero(random.random(size) < _CHANCE_OF_TRYING)
        for _ in range(_ATTEMPTS):
            count = len(trying)
            able = known[needs][:, trying].all(axis=0)
            chance = np.where(able, 1 - syllabus.slip[question], syllabus.guess[question])
            right = random.random(count) < chance
            partly = random.binomial(tests - 1, np.where(able, 0.8, 0.35))
            clock[trying] += random.integers(1 + longest_pause // 10, longest_pause + 1, count)

            attempts = np.empty(count, _ATTEMPT)
            attempts["student"], attempts["question"] = cohort[trying], question
            attempts["second"], attempts["passed"] = clock[trying], np.where(right, tests, partly)
            yield attempts

            for skill in needs:
                known[skill, trying] |= random.random(count) < learn[skill, trying]
            trying = trying[~right & (random.random(count) < _CHANCE_OF_RETRYING)]


def _as_log(
    attempts: NDArray[Any],
    syllabus: Syllabus,
    model: Model,
    groups: list[str],
    tags: bool,
    seed: int,
) -> pd.DataFrame:
    rows, student, question = len(attempts), attempts["student"], attempts["question"]
    width = len(str(len(groups)))
    numbers = pa.array(np.arange(rows)).cast(pa.string())
    absent = pd.array(pa.nulls(rows, pa.large_string()), dtype="str")
    skills = pd.Series([names if tags else () for names in model.q_matrix.values()], dtype=object)
    columns = {
        "course": _texts([model.course], np.zeros(rows, np.int8)),
        "student": _texts([f"s{number + 1:0{width}}" for number in range(len(groups))], student),
        "question": _texts(syllabus.questions, question),
        "event_id": pd.array(pc.binary_join_element_wise(f"e{seed}", numbers, "-"), dtype="str"),
        "group": _texts(groups, student),
        "assignment": _texts([f"hw{week + 1:02}" for week in syllabus.week], question),
        "period": absent,
        "type": absent.copy(),
        "student_hash": absent.copy(),
        "timestamp": pd.DatetimeIndex(
            attempts["second"].astype("datetime64[s]").astype("datetime64[us]"), tz="UTC"
        ),
        "correct": pd.arrays.BooleanArray(np.zeros(rows, bool), np.ones(rows, bool)),
        "score": np.full(rows, np.nan),
        "tests_passed": attempts["passed"].astype(np.float64),
        "tests_total": syllabus.tests.astype(np.float64)[question],
        "assisted": np.zeros(rows, bool),
        "void": np.zeros(rows, bool),
        "revision": np.zeros(rows, np.int64),
        "skills": skills.to_numpy()[question],
    }
    return pd.DataFrame(columns, copy=False)


def _texts(names: Sequence[str], codes: NDArray[Any]) -> Any:
    return pd.array(pa.array(names, pa.large_string()).take(pa.array(codes)), dtype="str")


def _check_size(students: int, questions: int, skills: int, years: int, seed: int) -> None:
    if not 1 <= skills <= len(SKILLS):
        raise InputError(f"skills: expected 1 to {len(SKILLS)}, got {skills}")
    if not 1 <= years <= _MOST_YEARS:
        raise InputError(f"years: expected 1 to {_MOST_YEARS}, got {years}")
    if students < years:
        raise InputError(f"students: expected at least one a year ({years}), got {students}")
    if not skills <= questions <= 50_000:
        raise InputError(f"questions: expected one a skill ({skills}) to 50,000, got {questions}")
    if students * questions > _MOST_STUDENTS_BY_QUESTIONS:
        raise InputError(
            f"students times questions: expected at most {_MOST_STUDENTS_BY_QUESTIONS:,}, "
            f"got {students * questions:,}"
        )
    if seed < 0:
        raise InputError(f"seed: expected 0 or more, got {seed}")


def _check_drift(drifted: tuple[str, ...], size: float, skills: Sequence[str], years: int) -> None:
    for name in drifted:
        if name not in skills:
            raise InputError(f"drift: no skill is named {name!r}; choose from {', '.join(skills)}")
    if drifted and years < 2:
        raise InputError("drift: it starts in the second year, so years must be at least 2")
    if not -1.5 <= size <= 5:
        raise InputError(f"drift_size: expected -1.5 to 5, got {size}")
