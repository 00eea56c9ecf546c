"""`mastery train`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from mastery.batch.domain import Domain
from mastery.cli.log_options import LogOptions, LogPath
from mastery.cli.model_summary import print_summary, summary
from mastery.cli.out_path import check_out
from mastery.cli.output import Json, print_json, say
from mastery.cli.policy_options import PolicyOptions
from mastery.cli.progress import steps
from mastery.models.model import Model
from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError

_SKILLS_SHOWN = 20


def train(
    log: LogPath,
    /,
    *,
    out: Path,
    q_matrix: Path | None = None,
    domain: Domain | None = None,
    skills: int | None = None,
    previous: Path | None = None,
    variant: str | None = None,
    fix: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    restarts: int = 0,
    fitter: Literal["em", "pybkt"] = "em",
    seed: int = 0,
    policy: PolicyOptions | None = None,
    reading: LogOptions | None = None,
    json: Json = False,
) -> None:
    """Fit a model to a log, and say what was chosen and how it scores on held-out students.

    Parameters
    ----------
    out
        The model file to write.
    q_matrix
        Each question's skills. Otherwise the log's own tags; with none, the skills are learned.
    domain
        How to get the Q-matrix. Otherwise expert if there is one, else dina, or co-practice
        where dina finds a single skill in a long course.
    skills
        How many skills to learn. Otherwise the number that BIC favours.
    previous
        An earlier model, whose policy, options and skill names are kept, with whatever this log
        lacks.
    variant
        BKT's variant: plain, or any of forgetting, guess-by-question and learn-by-question
        joined by +. Otherwise, or with auto, it is chosen on held-out students.
    fix
        Hold a parameter still, as slip=0.1 or loops:guess=0.2. Repeat it for each. slip=free
        lets go of one that the previous model held.
    restarts
        Random starts of EM to try after the fixed one.
    fitter
        Who fits BKT. pybkt needs the extra of that name.
    seed
        The same seed gives the same model file.
    """
    from mastery.batch import training

    reading, fixed = reading or LogOptions(), _fixed(fix)
    check_out("--out", out, log, q_matrix)
    earlier = Model.load(previous) if previous else None
    expert = reading.read_q_matrix(q_matrix) if q_matrix else None
    rows = reading.read(log)
    with steps("Training") as progress:
        model = training.train(
            rows,
            q_matrix=expert,
            course=reading.course,
            domain=domain,
            skills=skills,
            previous=earlier,
            variant=variant,
            fixed=fixed,
            restarts=restarts,
            fitter=fitter,
            seed=seed,
            progress=progress,
            **vars(policy or PolicyOptions()),
        )
    model.save(out)
    if json:
        print_json(summary(model))
    else:
        print_summary(model, most_rows=_SKILLS_SHOWN)
    say(f"Wrote {out}")


def _fixed(options: tuple[str, ...]) -> dict[str | tuple[str, str], float | None]:
    fixed: dict[str | tuple[str, str], float | None] = {}
    for option in options:
        key, _, value = option.rpartition("=")
        skill, _, name = key.rpartition(":")
        try:
            fixed[(skill, name) if skill else name] = None if value == "free" else float(value)
        except ValueError:
            raise InputError(
                f"--fix: expected PARAMETER=NUMBER or SKILL:PARAMETER=NUMBER, got {shown(option)}"
            ) from None
    return fixed
