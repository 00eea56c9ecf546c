"""`train`: the whole way from a log to a model."""

import dataclasses
from collections.abc import Callable
from functools import partial
from operator import call
from typing import Any, Literal

import pandas as pd
from msgspec.structs import replace

from mastery.batch.bkt.fit import Fit, Method, fit_by_em
from mastery.batch.bkt.pybkt_fitter import fit_by_pybkt
from mastery.batch.bkt.variant import PLAIN, VARIANTS, Variant, check_fixed
from mastery.batch.bkt.verdicts import bkt_threshold, check_verdicts
from mastery.batch.domain import Domain
from mastery.batch.forecast import with_forecast
from mastery.batch.q_matrix import GivenQMatrix, as_q_matrix, check_places_any
from mastery.batch.threads import in_threads_with_blas
from mastery.batch.training.courses import of_students, one_course
from mastery.batch.training.extent import extent_of
from mastery.batch.training.options import GivenFixed, fixed_of, for_skills, settled_options
from mastery.batch.training.policy import amended
from mastery.batch.training.previous import inherit, inherit_difficulties
from mastery.batch.training.recipe import Material, Recipe, with_skills
from mastery.batch.training.responses import usual_rule
from mastery.batch.training.source import Source
from mastery.batch.training.trial import FEWEST_STUDENTS, Trial, skills_help
from mastery.models.model import Model, Policy, Rule, Verdict
from mastery.models.training_record import Evidence, HeldOut, Training
from mastery.schemas.errors import InputError
from mastery.schemas.submission import DEFAULT_COURSE

MOST_RESTARTS = 100
# Up to this many, a single skill is credible, and groups would win merely by their difficulty.
_QUESTIONS_IN_ONE_SKILL = 200
_FITTERS = {"em": fit_by_em, "pybkt": fit_by_pybkt}


def train(
    log: pd.DataFrame,
    *,
    q_matrix: GivenQMatrix | None = None,
    course: str | None = None,
    domain: Domain | None = None,
    skills: int | None = None,
    previous: Model | None = None,
    variant: Variant | str | None = None,
    fixed: GivenFixed | None = None,
    restarts: int = 0,
    fitter: Literal["em", "pybkt"] = "em",
    seed: int = 0,
    rule: Rule | None = None,
    pass_mark: float | None = None,
    verdict: Verdict | None = None,
    threshold: float | None = None,
    ema_weight: float | None = None,
    nccr_streak: int | None = None,
    progress: Callable[[str], None] | None = None,
) -> Model:
    """Fit a model to one course's log. `model.training` says what was chosen, and how it scored.

    The Q-matrix is `q_matrix` if given, else the log's own `skills` tags, else learned. Unless a
    `variant` is named, BKT's is chosen on held-out students. `fixed` holds parameters still, as in
    `{"slip": 0.1, ("loops", "guess"): 0.2}`. The `previous` model lends its policy, the options
    that it was asked for, its skills' names, and whatever it knew that this log lacks.
    docs/training.md describes each option.
    """
    _check(restarts, fitter, seed)
    options = settled_options(
        previous,
        has_expert=q_matrix is not None,
        domain=domain,
        skills=skills,
        variant=variant,
        fixed=fixed or {},
    )
    expert = None if q_matrix is None else as_q_matrix(q_matrix)
    log, course = _course(log, course, previous)
    policy = amended(
        previous.policy if previous else Policy(rule=usual_rule(log)),
        rule=rule,
        pass_mark=pass_mark,
        verdict=verdict,
        threshold=threshold,
        ema_weight=ema_weight,
        nccr_streak=nccr_streak,
    )
    recipe = Recipe(
        blank=Model(course=course, policy=policy),
        source=Source.choose(log, expert, options.domain, options.skills, previous),
        method=Method(PLAIN, bkt_threshold(policy), fixed_of(options), restarts, seed),
        fitter=_FITTERS[fitter],
        progress=progress or (lambda _: None),
    )

    recipe.progress("Turning submissions into responses")
    material = recipe.prepare(log)
    if expert is not None:
        check_places_any(expert, material.responses["question"].cat.categories.tolist())
    students = material.responses["student"].cat.categories.to_series()
    trial, variants = None, _candidates(options.variant, fitter)
    if len(students) >= FEWEST_STUDENTS:
        if not (options.domain or options.skills):
            recipe, material = _regrouped(log, students, recipe, material)
        trial = Trial(log, students, recipe, variants)
    method = dataclasses.replace(recipe.method, variant=trial.variant if trial else variants[0])

    recipe.progress(f"Fitting BKT on all students: {method.variant.name}")
    model, fits = material.model, recipe.fit(material, method)
    if previous:
        model, fits = inherit(material, fits, previous, method.fixed)
    check_fixed({key: value for key, value in (fixed or {}).items() if value is not None}, fits)
    model = with_skills(model, fits)
    check_verdicts(model)

    recipe.progress("Fitting the forecast, and scoring it and the baselines on held-out students")
    model, held_out = _with_forecast_and_scores(log, model, trial, seed)
    if previous:
        model = inherit_difficulties(model, previous)
    record = Training(
        students=len(students),
        responses=len(material.responses),
        domain=recipe.source.name,
        variant=method.variant.name,
        fitter=fitter,
        seed=seed,
        skills=_evidence(material, fits),
        options=for_skills(options, fits),
        held_out=held_out,
        bic={count: round(bic, 1) for count, bic in material.learned.bic.items()},
        changes=tuple(material.learned.changes),
        # Of those with responses, so that an erased student is not in it.
        extent=extent_of([of_students(log, students)]),
    )
    return replace(model, training=record).checked()


def _check(restarts: int, fitter: str, seed: int) -> None:
    if not 0 <= restarts <= MOST_RESTARTS:
        raise InputError(f"restarts: expected 0 to {MOST_RESTARTS}, got {restarts}")
    if fitter not in _FITTERS:
        raise InputError(f"fitter: expected {' or '.join(_FITTERS)}, got {fitter!r}")
    if not 0 <= seed < 2**32:
        raise InputError(f"seed: expected 0 to {2**32 - 1}, got {seed}")


def _candidates(variant: str | None, fitter: str) -> tuple[Variant, ...]:
    if variant is None:
        # pyBKT is too slow to try them all.
        return VARIANTS if fitter == "em" else (PLAIN,)
    return (Variant.named(variant),)


def _course(
    frame: pd.DataFrame, course: str | None, previous: Model | None
) -> tuple[pd.DataFrame, str]:
    log, name = one_course(frame, course)
    unnamed = course is None and name == DEFAULT_COURSE
    return log, previous.course if previous and unnamed else name


def _regrouped(
    log: pd.DataFrame, students: "pd.Series[str]", recipe: Recipe, material: Material
) -> tuple[Recipe, Material]:
    """Where DINA has found no skills in a long course, turn to co-practice if that helps."""
    long = material.responses["question"].nunique() > _QUESTIONS_IN_ONE_SKILL
    if long and recipe.source.name == "dina" and len(material.learned.skills) < 2:
        source = dataclasses.replace(recipe.source, name="co-practice")
        other = dataclasses.replace(recipe, source=source)
        if skills_help(log, students, other):
            return other, other.prepare(log)
    return recipe, material


def _with_forecast_and_scores(
    log: pd.DataFrame, model: Model, trial: Trial | None, seed: int
) -> tuple[Model, HeldOut | None]:
    """The model's forecast and the trial's take most of the time, so each gets a core."""
    final = partial(with_forecast, log, model, seed=seed)
    if trial is None:
        return final(), None
    jobs: list[Callable[[], Any]] = [final, trial.held_out]
    model, held_out = in_threads_with_blas(call, jobs)
    return model, held_out


def _evidence(material: Material, fits: dict[str, Fit]) -> dict[str, Evidence]:
    evidence = {name: fit.evidence for name, fit in fits.items()}
    for name, skill in material.learned.skills.items():
        evidence[name] = replace(evidence[name], typical_questions=tuple(skill.typical))
    return evidence
