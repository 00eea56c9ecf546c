"""Forecasts for every λ and N at once, which would take ten replays for each Q-matrix.

A log is replayed once, and noted as a list of changes to its responses. Under `average` a retry
revises an earlier response, and a forecast must see that response as it then stood.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.batch.q_matrix import QMatrix
from mastery.models.compiled import compiled, in_place
from mastery.models.kernels.attempts import count_attempt
from mastery.models.kernels.cells import clear
from mastery.models.kernels.layout import LINK, NONE, Array, Record, State
from mastery.models.kernels.student_models import (
    bkt_forecast,
    bkt_step,
    ema_step,
    odds_of,
    streak_step,
)
from mastery.models.kernels.tracking import has_room
from mastery.models.model import Model, Skill
from mastery.models.replay import file_log, replay
from mastery.schemas.errors import InputError
from mastery.schemas.mastery_event import GENERAL_SKILL

_CHANGE = np.dtype([("response", "i8"), ("right", "?"), ("order", "i4")])


class Grid(NamedTuple):
    """The columns of a set of forecasts: EMA at each weight, N-CCR at each streak, then BKT."""

    weights: NDArray[np.float64]
    streaks: NDArray[np.int64]

    def columns(self) -> dict[str, range]:
        ema, bkt = len(self.weights), len(self.weights) + len(self.streaks)
        return {"ema": range(ema), "nccr": range(ema, bkt), "bkt": range(bkt, bkt + 1)}

    def settings(self) -> list[float]:
        """Each column's λ or N. BKT's, the last, has none."""
        return [*self.weights.tolist(), *self.streaks.tolist()]


PAPERS_GRID = Grid(np.arange(1, 10) / 10, np.arange(1, 11))
ONLY_BKT = Grid(np.empty(0), np.empty(0, np.int64))


class Forecasts(NamedTuple):
    """Each column's sums of squared errors, and its forecasts of the held-out responses."""

    training_error: NDArray[np.float64]
    held_out_error: NDArray[np.float64]
    held_out: NDArray[np.float64]


class _Responses(NamedTuple):
    student: NDArray[np.int32]
    question: NDArray[np.int32]
    final: NDArray[np.bool_]


class _Links(NamedTuple):
    """Question q's skills, with their rates, are entries `starts[q]` to `starts[q + 1]`."""

    starts: NDArray[np.int64]
    entries: Array


class _Cells(NamedTuple):
    """For each skill, the state of the last student to meet it."""

    records: Array
    emas: NDArray[np.float64]
    grid: Grid


class Timeline:
    """A log's responses under a model's attempt rule and medians, ready for any Q-matrix."""

    def __init__(self, log: pd.DataFrame, model: Model) -> None:
        self.responses = responses = replay(log, model)
        if responses.empty:
            raise InputError("the log has no graded submissions to score")
        self.correct = responses["correct"].to_numpy(np.bool_, copy=True)
        self.questions: list[str] = responses["question"].cat.categories.tolist()
        student, question = (
            responses[name].cat.codes.to_numpy() for name in ("student", "question")
        )
        self._columns = _Responses(
            student.astype(np.int32), question.astype(np.int32), self.correct
        )
        self._settled = self._changes = np.arange(len(responses)), self.correct
        if (responses["attempts"] > 1).any() and model.policy.rule == "average":
            self._changes = _changes(log, model, responses)

    def forecast(
        self,
        q_matrix: QMatrix,
        skills: Mapping[str, Skill],
        held: NDArray[np.bool_],
        *,
        grid: Grid = PAPERS_GRID,
        after: bool = False,
        only_held: bool = False,
    ) -> Forecasts:
        """Forecast every response, or with `only_held` those of the students held out.

        With `after`, read the state once it has seen the response.
        """
        numbers: dict[str, int] = {}
        entries, starts, usual = [], [0], Skill()
        for question in self.questions:
            for name in q_matrix.get(question) or (GENERAL_SKILL,):
                skill = skills.get(name, usual)
                entries.append(
                    (numbers.setdefault(name, len(numbers)), skill.prior, *skill.rates(question))
                )
            starts.append(len(entries))
        links = _Links(np.array(starts), np.array(entries, LINK))
        cell = [("student", "i4"), ("streak", "i4"), ("odds", "f8")]
        cells = _Cells(
            np.zeros(len(numbers), cell), np.zeros((len(numbers), len(grid.weights))), grid
        )
        cells.records["student"] = NONE
        width = len(grid.settings()) + 1
        out = Forecasts(np.zeros(width), np.zeros(width), np.empty((held.sum(), width)))
        changes = self._settled if after else self._changes
        if only_held:
            wanted = np.flatnonzero(held[changes[0]])
            changes = changes[0][wanted], changes[1][wanted]
        _run(*changes, self._columns, links, cells, np.array(held), after, out)
        return out


def _changes(
    log: pd.DataFrame, model: Model, responses: pd.DataFrame
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """List, by student and in order, each response that an attempt set or changed, and to what."""
    course, sources = file_log(log, model)
    noted = np.zeros(len(sources), _CHANGE)
    noted["response"] = NONE
    students = np.fromiter(course.students.values(), np.int64)
    for _ in course.storage.run(_note_changes, students, noted):
        pass
    noted = noted[noted["response"] != NONE]
    response = pd.Index(responses["row"]).get_indexer(pd.Index(sources[noted["response"]]))
    order = np.lexsort((noted["order"], responses["student"].cat.codes.to_numpy()[response]))
    return response[order], noted["right"][order]


@in_place
def _note_changes(state: State, students: Array, start: int, noted: Array) -> int:
    for number in range(start, len(students)):
        student = state.students[students[number]]
        if not has_room(state, student):
            return number
        clear(state, student)
        position, order = student.first_row, 0
        while position != NONE:
            responding, changed = count_attempt(state, position)
            if changed:
                change = noted[position]
                change.response, change.order = responding, order
                change.right = state.rows[responding].response == 1
            position, order = state.rows[position].next, order + 1
    return len(students)


@compiled
def _run(
    changed: NDArray[np.int64],
    changed_to: NDArray[np.bool_],
    responses: _Responses,
    links: _Links,
    cells: _Cells,
    held: NDArray[np.bool_],
    after: bool,
    out: Forecasts,
) -> None:
    standing, forecast = np.zeros(len(held), np.bool_), np.zeros(len(out.training_error))
    first = upcoming = written = 0
    for change in range(len(changed)):
        response = changed[change]
        student, question = responses.student[response], responses.question[response]
        start, end = links.starts[question], links.starts[question + 1]
        standing[response] = changed_to[change]
        if response < upcoming:
            for entry in range(start, end):
                _reset(cells, links.entries[entry], student)
                _relearn(
                    cells, links.entries[entry].skill, first, upcoming, standing, responses, links
                )
            continue
        if student != responses.student[first]:
            first = response
        upcoming = response + 1
        for column in range(len(forecast)):
            forecast[column] = 0
        for entry in range(start, end):
            link = links.entries[entry]
            if cells.records[link.skill].student != student:
                _reset(cells, link, student)
            if not after:
                _add_forecasts(cells, link, forecast)
            _learn(cells, link, standing[response])
            if after:
                _add_forecasts(cells, link, forecast)
        for column in range(len(forecast)):
            mean = forecast[column] / (end - start)
            if held[response]:
                out.held_out[written, column] = mean
                out.held_out_error[column] += (mean - responses.final[response]) ** 2
            else:
                out.training_error[column] += (mean - responses.final[response]) ** 2
        written += held[response]


@in_place
def _relearn(
    cells: _Cells,
    skill: int,
    first: int,
    end: int,
    standing: NDArray[np.bool_],
    responses: _Responses,
    links: _Links,
) -> None:
    for response in range(first, end):
        question = responses.question[response]
        for entry in range(links.starts[question], links.starts[question + 1]):
            if links.entries[entry].skill == skill:
                _learn(cells, links.entries[entry], standing[response])


@in_place
def _reset(cells: _Cells, link: Record, student: int) -> None:
    cell = cells.records[link.skill]
    cell.student, cell.streak, cell.odds = student, 0, odds_of(link.prior, 1 - link.prior)
    for column in range(len(cells.grid.weights)):
        cells.emas[link.skill, column] = 0


@in_place
def _learn(cells: _Cells, link: Record, right: bool) -> None:
    cell, emas = cells.records[link.skill], cells.emas[link.skill]
    for column in range(len(emas)):
        emas[column] = ema_step(emas[column], right, cells.grid.weights[column])
    cell.streak = streak_step(cell.streak, right)
    cell.odds = bkt_step(cell.odds, right, link.learn, link.guess, link.slip, link.forget)


@in_place
def _add_forecasts(cells: _Cells, link: Record, forecast: NDArray[np.float64]) -> None:
    cell, emas = cells.records[link.skill], cells.emas[link.skill]
    for column in range(len(emas)):
        forecast[column] += emas[column]
    for place in range(len(cells.grid.streaks)):
        forecast[len(emas) + place] += cell.streak >= cells.grid.streaks[place]
    forecast[-1] += bkt_forecast(cell.odds, link.guess, link.slip)
