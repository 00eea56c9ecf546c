"""The exports of tutoring systems: ASSISTments, and DataShop with its KDD Cup variant."""

import re
from hashlib import blake2b

import numpy as np
import pandas as pd

from mastery.schemas import limits, log_cells
from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError
from mastery.schemas.log_cells import SKILL_SEPARATOR, Cells, like, texts
from mastery.schemas.log_columns import find, listed, narrow
from mastery.schemas.log_faults import Faults
from mastery.schemas.log_rows import Fields
from mastery.schemas.readers.reading import Reading
from mastery.schemas.readers.table import Table, only

_SKILL_MODEL = re.compile(r"KC[\s_]*\((.+)\)", re.IGNORECASE)
_OUTCOMES = dict.fromkeys(("hint", "initial_hint", "hint_level_change", "error", "bug"), 0.0)
_OUTCOMES |= {"ok": 1.0, "study": np.nan, "unknown": np.nan, "ungraded": np.nan}


def assistments_fields(table: Table, reading: Reading) -> Fields:
    """Read a skill-builder export, where a question with several skills has a row for each."""
    order = table.column("order_id")
    fields = {
        "student": table.column("user_id"),
        "question": table.column("problem_id"),
        "event_id": order,
        "order": order,
        **table.optional(group="student_class_id", assignment="assignment_id"),
        # ASSISTments has none of these, but a log made up for pyBKT has its other four columns.
        **table.optional(course="course", period="period"),
        **table.timed("timestamp"),
    }
    # Later years give partial credit under the same heading.
    marks = log_cells.numbers(table.column("correct"), Faults())
    fields["score" if np.any((marks > 0) & (marks < 1)) else "correct"] = table.column("correct")
    if (tags := _assistments_skills(table)) is not None:
        fields["skills"] = tags
    fields = table.with_chosen(fields, reading.columns)
    identity = [texts(table.column(name)) for name in ("order_id", "user_id", "problem_id")]
    rows = pd.DataFrame(dict(enumerate(identity)))
    repeats = rows.duplicated().to_numpy()
    if "skills" in fields and repeats.any():
        merged = log_cells.skills(fields["skills"], table.faults, reading.skill_separator)
        answers = rows.groupby([0, 1, 2], sort=False, dropna=False).ngroup().to_numpy()
        firsts = np.flatnonzero(~repeats)[answers]
        for row in np.flatnonzero(repeats):
            merged[firsts[row]] = tuple(dict.fromkeys(merged[firsts[row]] + merged[row]))
        fields["skills"] = like(fields["skills"], merged)
    table.note(repeats, "rows joined to an earlier one with the same order_id")
    return only(fields, ~repeats)


def datashop_fields(table: Table, reading: Reading) -> Fields:
    """Read a student-step export, whose outcome is the first attempt's, or a transaction export."""
    outcome = table.column("First Attempt", "Correct First Attempt", "Outcome")
    problem, step = _filled(table.column("Problem Name")), _filled(table.column("Step Name"))
    question = (problem + " / " + step).fillna(problem).map(_within_limit, na_action="ignore")
    fields = {
        "student": table.column("Anon Student Id"),
        "question": question.rename(f"{problem.name} and {step.name}"),
        "correct": like(outcome, log_cells.flags(outcome, table.faults, words=_OUTCOMES)),
        **table.optional(event_id="Transaction Id", group="Class"),
    }
    if find(table.cells.columns, "Outcome") == outcome.name:
        fields |= table.timed("Time", zone="Time Zone")
    else:
        fields |= table.timed("First Transaction Time", "Step Start Time", "Step End Time")
    if (tags := _datashop_skills(table, reading.skill_model)) is not None:
        fields["skills"] = _split(tags)
    graded = fields["correct"].notna().to_numpy()
    table.note(~graded, "rows left out as not graded")
    return only(table.with_chosen(fields, reading.columns), graded)


def _filled(cells: Cells) -> Cells:
    text = texts(cells)
    return text.mask(text == ".")


def _within_limit(name: str) -> str:
    """Shorten the name of a step or a skill, which can spell out a whole worked problem."""
    if len(name) <= limits.ID_CHARACTERS:
        return name
    digest = blake2b(name.encode(), digest_size=8).hexdigest()
    return name[: limits.ID_CHARACTERS - len(digest)] + digest


def _split(tags: Cells) -> Cells:
    codes, distinct = pd.factorize(tags)
    parts = [[part.strip() for part in text.split(SKILL_SEPARATOR)] for text in [*distinct, ""]]
    names = (tuple(_within_limit(name) for name in each if name) for each in parts)
    return like(tags, np.fromiter(names, object)[codes])


def _assistments_skills(table: Table) -> Cells | None:
    found = table.optional(name="skill_name", id="skill_id")
    tags = {key: (text := texts(cells)).mask(text.isin(["NA"])) for key, cells in found.items()}
    if len(tags) < 2:
        return next(iter(tags.values()), None)
    # In the "collapsed" edition one row has the ids 2_37, and the name of only one of them.
    several = tags["id"].str.fullmatch(r"\d+(_\d+)+")
    names = dict(zip(tags["id"][~several], tags["name"][~several].fillna(""), strict=True))

    def named(ids: str) -> str:
        return SKILL_SEPARATOR.join(names.get(each) or each for each in ids.split("_"))

    joined = tags["id"].where(several).map(named, na_action="ignore").astype("str")
    return joined.fillna(tags["name"]).fillna(tags["id"]).rename(str(tags["name"].name))


def _datashop_skills(table: Table, wanted: str | None) -> Cells | None:
    models: dict[str, Cells] = {}
    for heading, cells in table.cells.items():
        if found := _SKILL_MODEL.fullmatch(narrow(heading)):
            # A transaction with two skills of one model has two columns under one heading.
            tags, earlier = _filled(cells), models.get(found[1])
            if earlier is not None:
                tags = (earlier + SKILL_SEPARATOR + tags).fillna(earlier).fillna(tags)
            models[found[1]] = tags
    if wanted is not None:
        name = find(models, wanted)
        if name is None:
            raise InputError(f"there is no KC model {shown(wanted)}, only {listed(models)}")
        return models[name]
    if len(models) > 1:
        table.notes.append(f"--skill-model picks among the KC models {listed(models)}")
    telling = (name for name, tags in models.items() if tags.nunique() > 1)
    name = find(models, "Default") or next(telling, None) or next(iter(models), None)
    return None if name is None else models[name]
