"""What the model's page shows."""

from msgspec import Struct

from mastery.models.model import Model, Policy, Skill
from mastery.reports.teacher.classes import Rules
from mastery.schemas.drift_report import DriftReport


class Parameters(Struct):
    """BKT's parameters for one skill."""

    prior: float
    learn: float
    guess: float
    slip: float
    forget: float


class Trained(Struct):
    """What a model was fitted on, and its AUC on held-out students, if there were enough."""

    students: int
    responses: int
    auc: float | None


class ModelView(Struct):
    """A course's model. At version 0 it has none, and runs on defaults and the platform's tags."""

    course: str
    version: int
    policy: Policy
    rules: Rules
    skills: dict[str, Parameters]
    default_skill: Parameters
    q_matrix: dict[str, tuple[str, ...]]
    training: Trained | None
    drift: DriftReport | None


def model_view(course: str, model: Model, version: int) -> ModelView:
    """Describe a model, without its rates by question and its forecast."""
    training = model.training
    auc = training.figures.auc if training and training.figures else None
    return ModelView(
        course,
        version,
        model.policy,
        Rules.of(model),
        {name: _parameters(skill) for name, skill in model.skills.items()},
        _parameters(Skill()),
        model.q_matrix,
        Trained(training.students, training.responses, auc) if training else None,
        training.drift if training else None,
    )


def _parameters(skill: Skill) -> Parameters:
    return Parameters(skill.prior, skill.learn, skill.guess, skill.slip, skill.forget)
