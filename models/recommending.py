"""Recommendations: a student's weakest skills, and the questions that suit them now."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np

from mastery.models.advice import COUNT, RECENT, TARGET, NextQuestion, Recommendations, WeakSkill
from mastery.models.catalog import Binding, Catalog
from mastery.models.course import Course
from mastery.models.explaining import explanation
from mastery.models.kernels.layout import NONE, Array
from mastery.models.model import Model
from mastery.models.student_copy import StudentCopy
from mastery.schemas.errors import InputError
from mastery.schemas.mastery_event import GENERAL_SKILL


class Bank:
    """The questions of a course: its model's, and any others that have been submitted."""

    def __init__(self, catalog: Catalog, model: Model) -> None:
        self._catalog, self._read = catalog, 0
        self._by_name = {question: catalog.items[question] for question in model.q_matrix}
        self.items = np.zeros(0, np.int64)

    def refresh(self) -> None:
        """Take in new items. A question's latest tags stand."""
        names = self._catalog.items.names
        if self._read == len(names):
            return
        for number, item in enumerate(names[self._read :], self._read):
            if isinstance(item, tuple) and item[0]:
                self._by_name[item[0]] = number
            elif isinstance(item, str) and item:
                self._by_name.setdefault(item, number)
        self._read = len(names)
        self.items = np.fromiter(self._by_name.values(), np.int64)

    def among(self, candidates: Iterable[str]) -> tuple[Array, list[str]]:
        """Return the candidates' items, and the candidates that have none."""
        found = {question: self._by_name.get(question) for question in candidates}
        items = np.array([item for item in found.values() if item is not None], np.int64)
        return items, [question for question, item in found.items() if item is None]


_BANKS: WeakKeyDictionary[Binding, Bank] = WeakKeyDictionary()


def recommend(
    course: Course,
    student: str,
    *,
    count: int,
    target: float,
    candidates: Iterable[str] | None,
    recent: int,
    time: float,
) -> Recommendations:
    """See `Tracker.recommend`."""
    _check(count, target, candidates, recent)
    bank, copy = bank_of(course), StudentCopy(course, student)
    items, unknown = (bank.items, []) if candidates is None else bank.among(candidates)
    return Recommendations(
        course=course.name,
        student=student,
        model=course.binding.version,
        target=target,
        weakest=_weakest(copy, count),
        questions=next_questions(copy, items, time, count=count, target=target, recent=recent),
        unknown=unknown,
    )


def bank_of(course: Course) -> Bank:
    """Return the questions that the course has now."""
    if course.binding not in _BANKS:
        _BANKS[course.binding] = Bank(course.catalog, course.binding.model)
    bank = _BANKS[course.binding]
    bank.refresh()
    return bank


def next_questions(
    copy: StudentCopy,
    items: Array,
    time: float,
    *,
    count: int = COUNT,
    target: float = TARGET,
    recent: int = RECENT,
) -> list[NextQuestion]:
    """Return the best of these items for the student to try at this time."""
    started = {copy.catalog.skills.names[skill] for skill in set(copy.moves["skill"].tolist())}
    return [
        _next_question(question, skill, expected, target, skill in started)
        for question, skill, expected in _nearest(copy, items, target, recent, time, count)
    ]


def _check(count: int, target: float, candidates: Iterable[str] | None, recent: int) -> None:
    if count < 1:
        raise InputError(f"count: expected 1 or more, got {count}")
    if not 0 < target < 1:
        raise InputError(f"target: expected a chance between 0 and 1, got {target}")
    if recent < 0:
        raise InputError(f"recent: expected 0 or more, got {recent}")
    if isinstance(candidates, str):
        raise InputError("candidates: expected a list of questions, got one string")


def _weakest(copy: StudentCopy, count: int) -> list[WeakSkill]:
    moves, verdict = copy.moves_by_skill(), copy.binding.model.policy.verdict
    score = "streak" if verdict == "nccr" else verdict
    last = {skill: own[-1] for skill, own in moves.items() if not own[-1]["mastered"]}
    skills = sorted(last, key=lambda skill: (last[skill][score], last[skill]["bkt"]))[:count]
    return [
        WeakSkill(
            skill=why.skill,
            responses=why.responses,
            ema=why.ema,
            streak=why.streak,
            bkt=why.bkt,
            rights_to_mastery=why.rights_to_mastery,
            reason=why.reason,
        )
        for why in (explanation(copy, skill, moves[skill], most_steps=0) for skill in skills)
    ]


def _nearest(
    copy: StudentCopy, items: Array, target: float, recent: int, time: float, count: int
) -> list[tuple[str, str, float]]:
    """Return the questions nearest the target. Of equals, the one left alone longest is first."""
    catalog, moves = copy.catalog, copy.moves
    questions = copy.course.storage.state.items["question"][items]
    latest = np.full(len(catalog.questions), NONE)
    np.maximum.at(latest, moves["question"], np.arange(len(moves)))
    prospects = copy.prospects(items, time)
    fit = prospects["skill"] != NONE
    if len(catalog.skills) > 1:
        # Nobody can say what such a question practises.
        fit &= prospects["skill"] != catalog.skills.get(GENERAL_SKILL, NONE)
    if len(moves):
        spent = moves["correct"] & (moves["order"] > moves["order"][-1] - min(recent, len(moves)))
        # Under the other rules, a question gives only one response.
        spent |= copy.binding.model.policy.rule != "every"
        fit &= ~np.append(spent, False)[latest[questions]]
    chosen = np.flatnonzero(fit)
    distance = np.abs(prospects["expected"][chosen] - target)
    if len(chosen) > count:
        near = distance <= np.partition(distance, count - 1)[count - 1]
        chosen, distance = chosen[near], distance[near]
    chosen = chosen[np.lexsort((latest[questions[chosen]], distance))[:count]]
    return [
        (catalog.questions.names[question], catalog.skills.names[skill], round(expected, 12))
        for question, (skill, expected) in zip(
            questions[chosen].tolist(), prospects[chosen].tolist(), strict=True
        )
    ]


def _next_question(
    question: str, skill: str, expected: float, target: float, started: bool
) -> NextQuestion:
    reason = (
        f"Practises {skill}, which is {'not yet mastered' if started else 'not yet started'}, "
        f"with a chance of success of {expected:.0%} against a target of {target:.0%}."
    )
    return NextQuestion(question=question, skill=skill, expected=expected, reason=reason)
