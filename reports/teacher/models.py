"""What the model's page shows."""

from msgspec import Struct

from mastery.models.model import Model, Policy, Skill
from mastery.models.training_record import Training
from mastery.reports.teacher.classes import Rules


class Parameters(Struct):
    """BKT's parameters for one skill."""

    prior: float
    learn: float
    guess: float
    slip: float
    forget: float


class ModelView(Struct):
    """A course's model. At version 0 it has none, and runs on defaults and the platform's tags."""

    course: str
    version: int
    policy: Policy
    rules: Rules
    skills: dict[str, Parameters]
    default_skill: Parameters
    q_matrix: dict[str, tuple[str, ...]]
    training: Training | None


def model_view(course: str, model: Model, version: int) -> ModelView:
    """Describe a model, without its rates by question and its forecast."""
    return ModelView(
        course,
        version,
        model.policy,
        Rules.of(model),
        {name: _parameters(skill) for name, skill in model.skills.items()},
        _parameters(Skill()),
        model.q_matrix,
        model.training,
    )


def _parameters(skill: Skill) -> Parameters:
    return Parameters(skill.prior, skill.learn, skill.guess, skill.slip, skill.forget)
