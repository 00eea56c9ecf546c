"""The loops of a `Timeline`, which take the tracker's own steps for a whole grid of settings."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mastery.batch.evaluation.grid import Grid
from mastery.models.compiled import compiled, in_place
from mastery.models.kernels.attempts import count_attempt
from mastery.models.kernels.cells import clear
from mastery.models.kernels.layout import NONE, Array, Record, State
from mastery.models.kernels.student_models import (
    bkt_forecast,
    bkt_step,
    ema_step,
    odds_of,
    streak_step,
)
from mastery.models.kernels.tracking import has_room

CHANGE = np.dtype([("response", "i8"), ("right", "?"), ("order", "i4")])
CELL = np.dtype([("student", "i4"), ("streak", "i4"), ("odds", "f8")])


class Forecasts(NamedTuple):
    """Each column's sums of squared errors, and its forecasts of the held-out responses."""

    training_error: NDArray[np.float64]
    held_out_error: NDArray[np.float64]
    held_out: NDArray[np.float64]


class Responses(NamedTuple):
    """By student and in order. `final` is the outcome once every retry is in."""

    student: NDArray[np.int32]
    question: NDArray[np.int32]
    final: NDArray[np.bool_]


class Links(NamedTuple):
    """Question q's skills, with their rates, are entries `starts[q]` to `starts[q + 1]`."""

    starts: NDArray[np.int64]
    entries: Array


class Cells(NamedTuple):
    """For each skill, the state of the last student to meet it."""

    records: Array
    emas: NDArray[np.float64]
    grid: Grid


@in_place
def note_changes(state: State, students: Array, start: int, noted: Array) -> int:
    """Note at each attempt that set or changed a response: which response, and to what."""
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
def forecast_all(
    changed: NDArray[np.int64],
    changed_to: NDArray[np.bool_],
    responses: Responses,
    links: Links,
    cells: Cells,
    held: NDArray[np.bool_],
    after: bool,
    out: Forecasts,
) -> None:
    """Forecast each response at its first change, by the mean over its question's skills.

    A later change revises the response, and its skills are learned again from the student's first.
    """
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
    cells: Cells,
    skill: int,
    first: int,
    end: int,
    standing: NDArray[np.bool_],
    responses: Responses,
    links: Links,
) -> None:
    for response in range(first, end):
        question = responses.question[response]
        for entry in range(links.starts[question], links.starts[question + 1]):
            if links.entries[entry].skill == skill:
                _learn(cells, links.entries[entry], standing[response])


@in_place
def _reset(cells: Cells, link: Record, student: int) -> None:
    cell = cells.records[link.skill]
    cell.student, cell.streak, cell.odds = student, 0, odds_of(link.prior, 1 - link.prior)
    for column in range(len(cells.grid.weights)):
        cells.emas[link.skill, column] = 0


@in_place
def _learn(cells: Cells, link: Record, right: bool) -> None:
    cell, emas = cells.records[link.skill], cells.emas[link.skill]
    for column in range(len(emas)):
        emas[column] = ema_step(emas[column], right, cells.grid.weights[column])
    cell.streak = streak_step(cell.streak, right)
    cell.odds = bkt_step(cell.odds, right, link.learn, link.guess, link.slip, link.forget)


@in_place
def _add_forecasts(cells: Cells, link: Record, forecast: NDArray[np.float64]) -> None:
    cell, emas = cells.records[link.skill], cells.emas[link.skill]
    for column in range(len(emas)):
        forecast[column] += emas[column]
    for place in range(len(cells.grid.streaks)):
        forecast[len(emas) + place] += cell.streak >= cells.grid.streaks[place]
    forecast[-1] += bkt_forecast(cell.odds, link.guess, link.slip)
