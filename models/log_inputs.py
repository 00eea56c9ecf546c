"""A log's submissions as the kernels' inputs, made a column at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mastery.models.catalog import Item
from mastery.models.course import Course
from mastery.models.kernels.layout import INPUT, NONE, Array

MICROSECONDS = 1e6


class LogInputs:
    """Reads the rows once, however many courses they are of: each call to pandas is slow."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self._inputs = inputs = np.zeros(len(rows), INPUT)
        inputs["key"] = np.fromiter(map(hash, rows["event_id"].tolist()), np.int64, len(rows))
        times = rows["timestamp"].dt.tz_localize(None).to_numpy("datetime64[us]")
        inputs["time"] = np.where(np.isnat(times), np.nan, times.view(np.int64) / MICROSECONDS)
        for field in ("score", "tests_passed", "tests_total", "revision", "assisted", "void"):
            inputs[field] = rows[field].to_numpy()
        inputs["correct"] = rows["correct"].to_numpy(np.int8, na_value=NONE)
        # These three hold places in `_names` until a course gives them its own numbers.
        self._names: dict[str, list[Any]] = {}
        for field in ("student", "group"):
            inputs[field], self._names[field] = _numbered(rows[field])
        inputs["item"], self._names["item"] = _numbered_items(rows)

    def of_course(
        self, course: Course, admit: Callable[[Course, str], int], positions: Array | None = None
    ) -> Array:
        """Return the inputs at these positions, by default all, numbered for this course."""
        inputs = self._inputs.copy() if positions is None else self._inputs.take(positions)
        groups = course.catalog.groups
        numberings: dict[str, Callable[[Any], int]] = {
            "student": partial(admit, course),
            "group": lambda name: NONE if name is None else groups[name],
            "item": course.catalog.items.__getitem__,
        }
        for field, number in numberings.items():
            codes, places = pd.factorize(inputs[field])
            names = self._names[field]
            numbers = np.array([number(names[place]) for place in places.tolist()], int)
            inputs[field] = numbers[codes]
        return inputs


def _numbered(column: "pd.Series[Any]") -> tuple[Array, list[Any]]:
    """Return each row's place in a list of the column's values. A gap's is -1, which holds None."""
    places, values = pd.factorize(column)
    return places, [*values.tolist(), None]


def _numbered_items(rows: pd.DataFrame) -> tuple[Array, list[Item]]:
    """The same for each row's question with its tags, without making a pair for every row."""
    of_question, questions = _numbered(rows["question"])
    of_tags, tags = _numbered(rows["skills"])
    places, pairs = pd.factorize(of_question * len(tags) + of_tags)
    parts = (divmod(pair, len(tags)) for pair in pairs.tolist())
    return places, [(questions[q], tags[t]) if tags[t] else questions[q] for q, t in parts]
