"""`drift`: the whole analysis.

Lee, Croteau, Gurung, Botelho and Heffernan, "Knowledge Tracing Over Time: A Longitudinal
Analysis", EDM 2023.
"""

import math
from collections.abc import Callable
from datetime import date

import numpy as np
import pandas as pd
from msgspec.structs import replace

from mastery.batch.bkt import bkt_threshold
from mastery.batch.drift_analysis import losses
from mastery.batch.drift_analysis.cohorts import Sampling, Study, enrol
from mastery.batch.drift_analysis.common_questions import unset_questions
from mastery.batch.drift_analysis.crossing import cross
from mastery.batch.drift_analysis.footing import find_footing
from mastery.batch.drift_analysis.mix_changes import mix_shifts
from mastery.batch.drift_analysis.periods import Calendar
from mastery.batch.drift_analysis.q_matrix_changes import q_matrix_shifts
from mastery.batch.drift_analysis.question_changes import question_changes
from mastery.batch.drift_analysis.skill_changes import skill_changes
from mastery.batch.drift_analysis.verdict import verdict
from mastery.batch.evaluation.folds import FOLDS
from mastery.batch.q_matrix import GivenQMatrix, as_q_matrix
from mastery.batch.training.courses import one_course
from mastery.batch.training.policy import amended
from mastery.batch.training.responses import usual_rule
from mastery.models.model import Model, Policy, Rule
from mastery.schemas.drift_report import DriftReport, Period, Protocol
from mastery.schemas.errors import InputError
from mastery.schemas.log_times import DateOrder

SAMPLES, MOST_SAMPLES = 10, 100
SAMPLE_SIZE, SPLIT_SAMPLE_SIZE = 25_000, 50_000
PERIODS, MOST_PERIODS = 8, 20
LIGHT_PERIODS, LIGHT_ROWS = 4, 250_000


def drift(
    log: pd.DataFrame,
    q_matrix: GivenQMatrix | None = None,
    *,
    model: Model | None = None,
    course: str | None = None,
    split: str | date | None = None,
    year_starts: str | None = None,
    year_ends: str | None = None,
    timezone: str | None = None,
    date_order: DateOrder | None = None,
    periods: int | None = None,
    all_questions: bool = False,
    samples: int | None = None,
    sample_size: int | None = None,
    rule: Rule | None = None,
    pass_mark: float | None = None,
    light: bool = False,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> DriftReport:
    """Train on each period of one course's log, test on every other, and say what drifted.

    The periods are the two sides of `split`, else the log's `period` column, else school years.
    The Q-matrix is `q_matrix`, else the `model`'s, else the log's tags, else learned; a `model`
    also lends its attempt rule. `light` takes one bounded sample of each of the latest four
    periods, and leaves out the forecast and the Q-matrix's drift. docs/drift.md has each option.

    A log without two periods of 20 students raises `TooFewPeriodsError`.
    """
    usual_size = SAMPLE_SIZE if split is None else SPLIT_SAMPLE_SIZE
    sampling = Sampling(
        samples=_count("samples", samples, 1 if light else SAMPLES, 1, MOST_SAMPLES),
        size=_count("sample_size", sample_size, usual_size, 1, 10**9),
        most_rows=LIGHT_ROWS if light else math.inf,
        most_periods=_count(
            "periods", periods, LIGHT_PERIODS if light else PERIODS, 2, MOST_PERIODS
        ),
        seed=_count("seed", seed, 0, 0, 2**31),
    )
    say = progress or (lambda _: None)
    given = as_q_matrix(q_matrix) if q_matrix is not None else None
    log, course = one_course(log, course)
    usual = model.policy if model else Policy(rule=usual_rule(log))
    blank = Model(course=course, policy=amended(usual, rule=rule, pass_mark=pass_mark))

    say("Dividing the log into periods")
    calendar = Calendar(
        split=split,
        year_starts=year_starts,
        year_ends=year_ends,
        timezone=timezone,
        date_order=date_order,
    )
    divided = calendar.divide(log)
    study = enrol(log, divided, sampling)
    names, repeats = study.names, sampling.samples if any(c.sampled for c in study.cohorts) else 1
    footing = find_footing(study, blank, given, model, seed, say)
    study = study.untagged()

    say("Comparing the questions")
    responses = [study.responses(period, footing.whole) for period in range(len(names))]
    firsts = [each.drop_duplicates(["number", "question"]) for each in responses]
    unset = None if all_questions else unset_questions(firsts, footing.whole.q_matrix)
    if unset:
        study = _without(study, unset)
        responses = [each[~each["question"].isin(unset)] for each in responses]
    questions_tested, questions = question_changes(firsts, names)
    say("Comparing the skills")
    skills_tested, skills = skill_changes(
        responses, names, footing.whole.q_matrix, bkt_threshold(blank.policy)
    )
    crossing = cross(
        study, footing.by_fold, samples=repeats, forecast=not light, seed=seed, say=say
    )
    pairs = losses.pairs(crossing, names)
    report = DriftReport(
        course=course,
        drifted=any(pair.drifted for pair in pairs),
        retrain=pairs[-1].drifted,
        verdict="",
        periods=[
            Period(
                name=cohort.name,
                students=cohort.students,
                submissions=cohort.submissions,
                sampled=cohort.sampled,
                scored_students=students,
                scored_responses=len(scored),
                share_right=losses.rounded(scored["correct"].mean()) or 0,
            )
            for cohort, students, scored in zip(
                study.cohorts, crossing.students, responses, strict=True
            )
        ],
        left_out=dict(study.left_out),
        table=losses.cells(crossing, names),
        averages=losses.averages(crossing, names),
        pairs=pairs,
        skills_tested=skills_tested,
        skills=skills,
        questions_tested=questions_tested,
        questions=questions,
        mix=mix_shifts(firsts, names, seed),
        q_matrix=[] if light else q_matrix_shifts(firsts, names, seed, say),
        protocol=Protocol(
            periods_by=divided.by,
            rule=blank.policy.rule,
            domain=footing.domain,
            samples=repeats,
            sample_size=sampling.size,
            unit="assignment" if study.log["assignment"].notna().any() else "student",
            folds=FOLDS,
            common_questions=unset is not None,
            light=light,
            seed=sampling.seed,
        ),
    )
    return replace(report, verdict=verdict(report))


def _without(study: Study, questions: set[str]) -> Study:
    dropped = study.log["question"].isin(questions) & ~study.log["void"]
    study.left_out["on questions that some period did not set"] += int(dropped.sum())
    return study.part(~dropped.to_numpy())


def _count(option: str, given: int | None, usual: int, least: int, most: int) -> int:
    if given is None:
        return usual
    if not isinstance(given, int | np.integer) or not least <= given <= most:
        raise InputError(f"{option}: expected a whole number from {least} to {most:,}, got {given}")
    return int(given)
