"""What a new model inherits from the one before it."""

from msgspec.structs import replace

from mastery.batch.bkt.fit import Fit, with_values, within_bounds
from mastery.batch.bkt.variant import Fixed, fixed_for
from mastery.batch.bkt.verdicts import bkt_threshold, verdict_fault
from mastery.batch.training.recipe import Material
from mastery.models.model import Model
from mastery.models.training_record import Evidence


def inherit(
    material: Material, fits: dict[str, Fit], previous: Model, fixed: Fixed
) -> tuple[Model, dict[str, Fit]]:
    """Keep what the previous model knew of the questions and skills that the new log lacks.

    The Q-matrix has kept their rows already. A learned skill whose questions have all moved to
    other skills is retired.
    """
    model, learned = material.model, bool(material.learned.skills)
    medians = previous.medians | model.medians if model.policy.rule == "average" else {}
    in_use = {name for skills in model.q_matrix.values() for name in skills}
    threshold = bkt_threshold(model.policy)

    kept = {}
    for name, skill in previous.skills.items():
        practised = name in fits and fits[name].evidence.responses > 0
        if practised or (learned and name not in in_use):
            continue
        evidence = Evidence(students=0, responses=0, flags=("kept",))
        held = fixed_for(name, fixed)
        skill = with_values(skill, held)
        if verdict_fault(skill, threshold):
            skill = within_bounds(skill, threshold, held)
            evidence = replace(evidence, flags=("kept", "bounded"))
        kept[name] = Fit(skill, evidence)
    return replace(model, medians=medians), fits | kept


def inherit_difficulties(model: Model, previous: Model) -> Model:
    """Keep the forecast's ease of the questions and skills that the new log lacks."""
    new, old = model.forecast, previous.forecast
    if not new or not old or model.policy.rule != previous.policy.rule:
        return model
    skills = {name: ease for name, ease in old.skills.items() if name in model.skills}
    # A question's ease is relative to its skills, so it is of no use once they have changed.
    questions = {
        name: own
        for name, own in old.questions.items()
        if model.q_matrix.get(name) == previous.q_matrix.get(name)
    }
    forecast = replace(new, skills=skills | new.skills, questions=questions | new.questions)
    return replace(model, forecast=forecast)
