"""A log's submissions as the kernels' inputs, made a column at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mastery.models.course import Course
from mastery.models.kernels.layout import INPUT, NONE, Array

_MICROSECONDS = 1e6


class LogInputs:
    """Reads the rows once, however many courses they are of: each call to pandas is slow."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self._inputs = inputs = np.zeros(len(rows), INPUT)
        inputs["key"] = np.fromiter(map(hash, rows["event_id"].tolist()), np.int64, len(rows))
        times = rows["timestamp"].dt.tz_localize(None).to_numpy("datetime64[us]")
        inputs["time"] = np.where(np.isnat(times), np.nan, times.view(np.int64) / _MICROSECONDS)
        for field in ("score", "tests_passed", "tests_total", "revision", "assisted", "void"):
            inputs[field] = rows[field].to_numpy()
        inputs["correct"] = rows["correct"].to_numpy(np.int8, na_value=NONE)
        items = rows["question"]
        if any(rows["skills"].to_numpy()):
            pairs = zip(items.fillna("").tolist(), rows["skills"], strict=True)
            items = pd.Series([pair if pair[1] else pair[0] for pair in pairs], dtype=object)
        # These three hold places in `_names` until a course gives them its own numbers.
        self._names: dict[str, list[Any]] = {}
        for field, column in (
            ("student", rows["student"]),
            ("group", rows["group"]),
            ("item", items),
        ):
            inputs[field], names = pd.factorize(column)
            self._names[field] = [*names.tolist(), None]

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
            inputs[field] = np.array([number(names[place]) for place in places.tolist()], int)[
                codes
            ]
        return inputs
