"""Where a new model's Q-matrix comes from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, cast, get_args

import pandas as pd

from mastery.batch.domain import Domain, LearnedDomain, learn_q_matrix
from mastery.batch.domain.search import Method
from mastery.batch.q_matrix import QMatrix
from mastery.models.model import Model
from mastery.schemas.errors import InputError

FROM_AN_EXPERT = ("expert", "als-expert", "tags")


@dataclass(frozen=True)
class Source:
    """`name` is a domain model, or `tags` if the log's own tags serve as the expert."""

    name: str
    skills: int | None
    expert: QMatrix
    previous: QMatrix

    @classmethod
    def choose(
        cls,
        log: pd.DataFrame,
        expert: QMatrix | None,
        domain: str | None,
        skills: int | None,
        previous: Model | None,
    ) -> Self:
        """Follow the options; failing those, the previous model; failing that, the log."""
        rows = previous.q_matrix if previous else {}
        before = previous.training.domain if previous and previous.training else "expert"
        tagged = bool(log["skills"].to_numpy().astype(bool).any())
        name: str
        if domain or expert is not None:
            name = domain or "expert"
        elif skills is not None:
            name = before if before in get_args(Method) else "dina"
        else:
            name = before if rows else "tags" if tagged else "dina"

        if name not in FROM_AN_EXPERT:
            return cls(name, skills, expert or {}, rows)
        if not (expert or rows or tagged):
            raise InputError(f"the domain {name} needs a Q-matrix, or a log with a skills column")
        if name == "tags":
            return cls(name, skills, {}, rows)
        if previous and expert is None and name == before == "als-expert":
            return cls(name, skills, _unrefined(previous), rows)
        # An expert's Q-matrix goes on outranking the tags in the models that follow it.
        return cls(name, skills, rows if expert is None else expert, {})

    def for_trial(self) -> Self:
        """A previous Q-matrix may have been learned from the very students who are held out."""
        return self if self.name == "tags" else replace(self, previous={})

    def learn(
        self,
        responses: pd.DataFrame,
        tags: QMatrix,
        seed: int,
        progress: Callable[[str], None] | None = None,
    ) -> LearnedDomain:
        """Give each question its skills."""
        domain = cast(Domain, "expert" if self.name == "tags" else self.name)
        tags = {**self.previous, **tags} if self.name == "tags" else tags
        # The students of a trial may happen to have no tagged submission.
        if self.name in FROM_AN_EXPERT and not (tags or self.expert):
            return LearnedDomain(domain=domain, q_matrix={}, unplaced=[])
        return learn_q_matrix(
            responses,
            domain=domain,
            skills=self.skills,
            expert=self.expert,
            tags=tags,
            previous=self.previous,
            seed=seed,
            progress=progress,
        )


def _unrefined(model: Model) -> QMatrix:
    """Undo what ALS did to the expert's Q-matrix, which it learned from the model's students."""
    rows = dict(model.q_matrix)
    for change in model.training.changes if model.training else ():
        kept = (skill for skill in rows.get(change.question, ()) if skill not in change.added)
        rows[change.question] = (*kept, *change.removed)
    return rows
