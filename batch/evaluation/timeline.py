"""Forecasts for every λ and N at once, which would take ten replays for each Q-matrix.

A log is replayed once, and noted as a list of changes to its responses. Under `average` a retry
revises an earlier response, and a forecast must see that response as it then stood.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.batch.evaluation import timeline_kernels as kernels
from mastery.batch.evaluation.grid import PAPERS_GRID, Grid
from mastery.batch.q_matrix import QMatrix
from mastery.models.kernels.layout import LINK, NONE
from mastery.models.model import Model, Skill
from mastery.models.replay import file_log, replay
from mastery.schemas.errors import InputError
from mastery.schemas.mastery_event import GENERAL_SKILL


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
        self._columns = kernels.Responses(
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
    ) -> kernels.Forecasts:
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
        links = kernels.Links(np.array(starts), np.array(entries, LINK))
        cells = kernels.Cells(
            np.zeros(len(numbers), kernels.CELL), np.zeros((len(numbers), len(grid.weights))), grid
        )
        cells.records["student"] = NONE
        width = len(grid.settings()) + 1
        out = kernels.Forecasts(np.zeros(width), np.zeros(width), np.empty((held.sum(), width)))
        changes = self._settled if after else self._changes
        if only_held:
            wanted = np.flatnonzero(held[changes[0]])
            changes = changes[0][wanted], changes[1][wanted]
        kernels.forecast_all(*changes, self._columns, links, cells, np.array(held), after, out)
        return out


def _changes(
    log: pd.DataFrame, model: Model, responses: pd.DataFrame
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """List, by student and in order, each response that an attempt set or changed, and to what."""
    course, sources = file_log(log, model)
    noted = np.zeros(len(sources), kernels.CHANGE)
    noted["response"] = NONE
    students = np.fromiter(course.students.values(), np.int64)
    for _ in course.storage.run(kernels.note_changes, students, noted):
        pass
    noted = noted[noted["response"] != NONE]
    response = pd.Index(responses["row"]).get_indexer(pd.Index(sources[noted["response"]]))
    order = np.lexsort((noted["order"], responses["student"].cat.codes.to_numpy()[response]))
    return response[order], noted["right"][order]
