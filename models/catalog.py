"""Numbers a course's questions, skills and groups, and lays a model's parameters out by them."""

from collections.abc import Hashable
from typing import Generic, TypeVar, get_args
from weakref import WeakValueDictionary

import numpy as np

from mastery.models.kernels.layout import BOUND_LINK, CELL, ITEM, POLICY, Array
from mastery.models.model import Model, Rule, Skill, Verdict
from mastery.models.weights import Weights
from mastery.schemas.mastery_event import GENERAL_SKILL

Name = TypeVar("Name", bound=Hashable)

# A question alone, or with the platform's tags. A void has neither.
Item = str | tuple[str | None, tuple[str, ...]] | None

_UNLISTED_SKILL = Skill()


class Numbering(dict[Name, int], Generic[Name]):
    """Gives each name the next number the first time that it is looked up."""

    def __init__(self) -> None:
        self.names: list[Name] = []

    def __missing__(self, name: Name) -> int:
        number = self[name] = len(self.names)
        self.names.append(name)
        return number


class Catalog:
    """The names in one course. They depend on no model, so a history outlasts any Q-matrix."""

    def __init__(self) -> None:
        self.items: Numbering[Item] = Numbering()
        self.questions: Numbering[str] = Numbering()
        self.skills: Numbering[str] = Numbering()
        self.groups: Numbering[str] = Numbering()
        self._bindings: WeakValueDictionary[tuple[int, int], Binding] = WeakValueDictionary()

    def bind(self, model: Model, version: int) -> "Binding":
        """Return the model's arrays, which all of a worker's partitions share."""
        binding = self._bindings.get((id(model), version))
        if binding is None:
            binding = self._bindings[id(model), version] = Binding(self, model, version)
        return binding


class Binding:
    """One model's parameters for each item of a catalog."""

    def __init__(self, catalog: Catalog, model: Model, version: int) -> None:
        self.model, self.version = model, version
        self._catalog = catalog
        self._items = self._links = 0
        policy = model.policy
        rule, verdict = get_args(Rule).index(policy.rule), get_args(Verdict).index(policy.verdict)
        settings = (policy.pass_mark, verdict, policy.mastery_at, policy.ema_weight)
        parts = (bool(model.forecast), bool(model.forecast and model.forecast.network))
        self._weights = Weights(model.forecast)
        self._arrays = self._weights.arrays() | {
            "policy": np.array([(rule, *settings, policy.nccr_streak, version, *parts)], POLICY),
            "items": np.zeros(0, ITEM),
            "links": np.zeros(0, BOUND_LINK),
            "before": np.zeros(0, CELL),
        }

    def arrays(self) -> dict[str, Array]:
        """Return the arrays for every item so far: the same dict, until one has to be replaced."""
        if self._items < len(self._catalog.items):
            self._add_items()
        return self._arrays

    def _add_items(self) -> None:
        model, catalog, weights = self.model, self._catalog, self._weights
        items: list[tuple[float, ...]] = []
        links: list[tuple[float, ...]] = []
        for item in catalog.items.names[self._items :]:
            named, tags = item if isinstance(item, tuple) else (item, ())
            question = named or ""
            first_link, listed = self._links + len(links), model.q_matrix.get(question)
            # A model that could not place a question knows no more of it than its tags do.
            placed = listed if listed != (GENERAL_SKILL,) else None
            skills = placed or tags or (GENERAL_SKILL,)
            for name in skills:
                skill = model.skills.get(name, _UNLISTED_SKILL)
                rates, vector = skill.rates(question), weights.skill_vector(name)
                links.append((catalog.skills[name], skill.prior, *rates, vector))
            median = model.medians.get(question, model.course_median)
            end_link = self._links + len(links)
            fields = (catalog.questions[question], first_link, end_link, median, bool(tags))
            items.append(fields + weights.of_item(question, skills))
        self._put("items", self._items, items)
        self._put("links", self._links, links)
        self._put("before", len(catalog.skills), [])
        self._items += len(items)
        self._links += len(links)

    def _put(self, name: str, start: int, records: list[tuple[float, ...]]) -> None:
        array, end = self._arrays[name], start + len(records)
        if end > len(array):
            array = np.concatenate([array, np.zeros(end + end // 4 - len(array), array.dtype)])
            self._arrays = self._arrays | {name: array}
        array[start:end] = records
