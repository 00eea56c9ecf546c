"""Scoring forecasts overall, by skill and by opportunity."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mastery.batch.evaluation.results import Opportunity, Result
from mastery.batch.evaluation.scores import calibration, score
from mastery.batch.q_matrix import QMatrix
from mastery.schemas.mastery_event import GENERAL_SKILL

OPPORTUNITIES = 30
# A curve ends where so few students are left that it shows only who kept going.
_LEAST_SHARE_LEFT = 0.1


def rows_in_use(responses: pd.DataFrame, q_matrix: QMatrix) -> dict[str, tuple[str, ...]]:
    """Return the skills of each of the log's questions, from the most answered down."""
    counts = responses["question"].value_counts().to_dict()
    questions = sorted(map(str, counts), key=lambda question: (-counts[question], question))
    return {question: tuple(q_matrix.get(question) or (GENERAL_SKILL,)) for question in questions}


class Breakdown:
    """Groups responses by a Q-matrix's skills, from the most practised down."""

    def __init__(
        self, responses: pd.DataFrame, correct: NDArray[np.bool_], q_matrix: QMatrix
    ) -> None:
        self._correct, self._student = correct, responses["student"].cat.codes.to_numpy()
        parts: dict[str, list[NDArray[np.intp]]] = {}
        for question, rows in responses.groupby("question", observed=True).indices.items():
            for skill in q_matrix[str(question)]:
                parts.setdefault(skill, []).append(np.asarray(rows))
        order = sorted(parts, key=lambda skill: (-sum(map(len, parts[skill])), skill))
        self._rows = {skill: np.sort(np.concatenate(parts[skill])) for skill in order}

    def result(
        self,
        domain: str | None,
        model: str,
        forecasts: ArrayLike,
        *,
        k: Sequence[int] = (),
        settings: Sequence[float] = (),
    ) -> Result:
        """Score a forecast of every response."""
        correct, forecast = self._correct, np.asarray(forecasts)
        return Result(
            domain=domain,
            model=model,
            k=list(k),
            settings=list(settings),
            scores=score(correct, forecast),
            by_skill={name: score(correct[at], forecast[at]) for name, at in self._rows.items()},
            calibration=calibration(correct, forecast),
        )

    def learning_curves(self, forecasts: ArrayLike) -> dict[str, list[Opportunity]]:
        """Set each skill's share right beside its forecasts, at each opportunity to practise it."""
        curves, forecast = {}, np.asarray(forecasts)
        for skill, rows in self._rows.items():
            students = self._student[rows]
            earlier = pd.Series(students).groupby(students).cumcount().to_numpy()
            counts = np.bincount(earlier)[:OPPORTUNITIES]
            right, chance = (np.bincount(earlier, each[rows]) for each in (self._correct, forecast))
            curves[skill] = [
                Opportunity(
                    place + 1, count, float(right[place] / count), float(chance[place] / count)
                )
                for place, count in enumerate(counts.tolist())
                if count >= _LEAST_SHARE_LEFT * counts[0]
            ]
        return curves
