"""Lays a forecast's numbers out for the kernels."""

import numpy as np

from mastery.models.forecast import FEATURES, SECOND_WIDTH, WIDTH, Difficulty, Forecast
from mastery.models.kernels import layout
from mastery.models.kernels.layout import FEATURE, NO_VECTOR, Array

_UNSEEN = Difficulty()
# A question with this many responses has half of the evidence that any can have.
_HALF_EVIDENCE = 10


class Weights:
    """One table with the layers and every vector, and what each question and skill adds."""

    def __init__(self, forecast: Forecast | None) -> None:
        self._forecast = forecast or Forecast()
        network = self._forecast.network
        skills = network.skill_vectors if network else {}
        questions = network.question_vectors if network else {}
        self._skill_rows = {name: row for row, name in enumerate(skills, NO_VECTOR + 1)}
        first = NO_VECTOR + 1 + len(skills)
        self._question_rows = {name: row for row, name in enumerate(questions, first)}
        self._table = table = np.zeros((first + len(questions) if forecast else 0, WIDTH), "f4")
        if forecast:
            table[layout.LOWEST, : len(FEATURES)] = forecast.lowest
            table[layout.HIGHEST, : len(FEATURES)] = forecast.highest
            table[layout.REGRESSION, : len(FEATURES)] = forecast.regression
        if network:
            table[layout.FIRST_LAYER : layout.SECOND_LAYER, : len(FEATURES)] = network.first
            table[layout.SECOND_LAYER : layout.SECOND_BIASES] = network.second
            table[layout.SECOND_BIASES, :SECOND_WIDTH] = network.second_biases
            table[layout.OUTPUT, :SECOND_WIDTH] = network.output
            vectors = [*skills.values(), *questions.values()]
            table[NO_VECTOR + 1 :] = np.reshape(vectors, (len(vectors), WIDTH))

    def arrays(self) -> dict[str, Array]:
        """Return the table, and scratch space in which the features are also the first layer."""
        signals = np.zeros((2, WIDTH), np.float32)
        features = signals[layout.INPUTS, : len(FEATURES)].view(FEATURE)
        return {"weights": self._table, "signals": signals, "features": features}

    def skill_vector(self, skill: str) -> int:
        """Return the row of a skill's vector."""
        return self._skill_rows.get(skill, NO_VECTOR)

    def of_item(self, question: str, skills: tuple[str, ...]) -> tuple[float, ...]:
        """Return the forecast's fields of an item."""
        forecast = self._forecast
        own = forecast.questions.get(question, _UNSEEN)
        skill_ease = sum([forecast.skills.get(name, forecast.ease) for name in skills])
        evidence = own.responses / (own.responses + _HALF_EVIDENCE)
        vector = self._question_rows.get(question, NO_VECTOR)
        return skill_ease / len(skills), own.ease, own.first_ease, evidence, vector
