"""Parameters to and from pyBKT. Its classes, under `multigs` and `multilearn`, are questions."""

from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from mastery.batch.bkt.verdicts import check_verdicts
from mastery.batch.q_matrix import GivenQMatrix, as_q_matrix
from mastery.models.model import Model, Policy, Rates, Skill
from mastery.schemas.errors import InputError, MasteryError
from mastery.schemas.log_cells import numbers
from mastery.schemas.log_columns import plain
from mastery.schemas.log_faults import Faults
from mastery.schemas.submission import DEFAULT_COURSE

COLUMNS = ["skill", "param", "class", "value"]
THEIR_NAMES = {
    "prior": "prior",
    "learn": "learns",
    "guess": "guesses",
    "slip": "slips",
    "forget": "forgets",
}
_OUR_NAMES = {theirs: ours for ours, theirs in THEIR_NAMES.items()}
_WHOLE_SKILL = "default"

# One skill's values, by parameter and then by class.
_Values = dict[str, dict[str, float]]


def pybkt_model(**options: Any) -> Any:
    """Return a new pyBKT model, or say how to install pyBKT."""
    try:
        from pyBKT.models import Model as Theirs
    except ImportError as error:
        raise MasteryError(
            f"pyBKT could not be imported ({error}): install this package's pybkt extra"
        ) from None
    return Theirs(**options)


def from_pybkt(
    fitted: Any,
    q_matrix: GivenQMatrix | None = None,
    *,
    course: str = DEFAULT_COURSE,
    policy: Policy | None = None,
) -> Model:
    """Make a model from a fitted pyBKT model, or from the table that its `params()` returns.

    Without a Q-matrix, submissions must name their skills. A skill whose verdicts would make no
    sense is refused by name.
    """
    policy = Model(policy=policy or Policy()).checked().policy
    model = Model(
        course=course,
        policy=policy,
        skills=skills_of(fitted if isinstance(fitted, pd.DataFrame) else fitted.params()),
        q_matrix={} if q_matrix is None else as_q_matrix(q_matrix),
    )
    check_verdicts(model)
    return model.checked()


def skills_of(table: pd.DataFrame) -> dict[str, Skill]:
    """Read pyBKT's parameter table."""
    table = (table.reset_index() if "skill" in table.index.names else table).rename(columns=plain)
    if missing := [column for column in COLUMNS if column not in table.columns]:
        raise InputError(
            f"not a pyBKT parameter table: it lacks {', '.join(missing)}. "
            "Write one with model.params().to_csv(path)"
        )
    if table.empty:
        raise InputError("the parameter table has no rows")
    if table.columns.has_duplicates or table[COLUMNS[:-1]].isna().any(axis=None):
        raise InputError("each row must name one skill, one param and one class")
    rows = table[COLUMNS].reset_index(drop=True)
    rows["number"] = numbers(rows["value"], Faults())
    values: dict[str, _Values] = {}
    for skill, param, question, value, number in rows.itertuples(index=False):
        where = f"skill {str(skill)!r}"
        if param not in _OUR_NAMES:
            raise InputError(f"{where}: param must be one of {', '.join(_OUR_NAMES)}: {param!r}")
        classes = values.setdefault(str(skill), {}).setdefault(_OUR_NAMES[param], {})
        if str(question) in classes:
            raise InputError(f"{where}: {param} is given twice for class {str(question)!r}")
        if not 0 <= number <= 1:
            raise InputError(f"{where}: {param} must be a number from 0 to 1, got {value!r}")
        classes[str(question)] = float(number)
    return {name: _skill(name, own) for name, own in values.items()}


def _skill(name: str, values: _Values) -> Skill:
    values.setdefault("forget", {_WHOLE_SKILL: 0.0})
    if missing := [theirs for ours, theirs in THEIR_NAMES.items() if ours not in values]:
        raise InputError(f"skill {name!r} lacks {', '.join(missing)}")
    # Those two variants mark themselves by this class, with a capital.
    if "Default" in values["learn"] or len(values["prior"]) > 1:
        raise InputError(f"skill {name!r}: multiprior and multipair models cannot be imported")
    # pyBKT has no rate for a question that it never saw, so such a question gets the mean.
    own = {key: rates.get(_WHOLE_SKILL, fmean(rates.values())) for key, rates in values.items()}
    by_question: _Values = {}
    for key, rates in values.items():
        for question, rate in rates.items():
            if rate != own[key]:
                by_question.setdefault(question, {})[key] = rate
    return Skill(**own, by_question={q: Rates(**by_question[q]) for q in sorted(by_question)})


def parameter_table(model: Model) -> pd.DataFrame:
    """Return the parameters as pyBKT's `params()` would, with each skill's own as `default`."""
    rows = []
    for name, questions in _questions_by_skill(model).items():
        skill = model.skills[name]
        if _WHOLE_SKILL in skill.by_question:
            raise InputError(f"pyBKT's table cannot hold a question named {_WHOLE_SKILL!r}")
        rows.append((name, "prior", _WHOLE_SKILL, skill.prior))
        for pair in (("learn", "forget"), ("guess", "slip")):
            listed = [q for q in questions if q != _WHOLE_SKILL] if _varies(skill, pair) else []
            classes = [_WHOLE_SKILL, *listed]
            for key in pair:
                rates = zip(classes, _rates(skill, key, classes), strict=True)
                rows += [(name, THEIR_NAMES[key], question, rate) for question, rate in rates]
    return pd.DataFrame(rows, columns=COLUMNS)


def to_pybkt(model: Model) -> Any:
    """Return a pyBKT model that predicts with these parameters.

    It reads the columns student, skill, question, correct and order_id.
    """
    multilearn = any(_varies(skill, ("learn", "forget")) for skill in model.skills.values())
    multigs = any(_varies(skill, ("guess", "slip")) for skill in model.skills.values())
    columns = {"user_id": "student", "skill_name": "skill"}
    theirs = pybkt_model(parallel=False)
    theirs.defaults = columns | {"multilearn": "question", "multigs": "question"}
    theirs.model_type = [multilearn, False, False, multigs]
    theirs.skills, theirs.fit_model = ".*", {}
    for name, questions in _questions_by_skill(model).items():
        skill = model.skills[name]
        resources = questions if multilearn and questions else [_WHOLE_SKILL]
        classes = questions if multigs and questions else [_WHOLE_SKILL]
        theirs.fit_model[name] = {
            "prior": skill.prior,
            **{THEIR_NAMES[k]: np.array(_rates(skill, k, resources)) for k in ("learn", "forget")},
            **{THEIR_NAMES[k]: np.array(_rates(skill, k, classes)) for k in ("guess", "slip")},
            "resource_names": {question: place + 1 for place, question in enumerate(resources)},
            "gs_names": {question: place for place, question in enumerate(classes)},
        }
    return theirs


def _questions_by_skill(model: Model) -> dict[str, list[str]]:
    questions = {name: set(skill.by_question) for name, skill in model.skills.items()}
    for question, skills in model.q_matrix.items():
        for name in skills:
            questions.get(name, set()).add(question)
    return {name: sorted(own) for name, own in questions.items()}


def _varies(skill: Skill, keys: tuple[str, str]) -> bool:
    return any(getattr(own, key) is not None for own in skill.by_question.values() for key in keys)


def _rates(skill: Skill, key: str, questions: list[str]) -> list[float]:
    place = ("learn", "guess", "slip", "forget").index(key)
    return [skill.rates(question)[place] for question in questions]
