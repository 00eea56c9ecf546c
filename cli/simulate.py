"""`mastery simulate`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mastery.cli.out_path import check_outs
from mastery.cli.output import Json, print_json, say
from mastery.schemas.errors import InputError
from mastery.schemas.submission import DEFAULT_COURSE

_COLUMNS = [
    "course",
    "student",
    "question",
    "event_id",
    "timestamp",
    "tests_passed",
    "tests_total",
    "group",
    "assignment",
]


def simulate(
    *,
    out: Annotated[Path, Parameter(allow_leading_hyphen=True)] = Path("simulated.csv"),
    q_matrix_out: Path | None = None,
    model_out: Path | None = None,
    students: int = 400,
    questions: int = 100,
    skills: int = 10,
    years: int = 2,
    drift: Annotated[tuple[str, ...], Parameter(consume_multiple=True)] = (),
    drift_size: float = 1.5,
    no_tags: bool = False,
    course: str = DEFAULT_COURSE,
    seed: int = 0,
    json: Json = False,
) -> None:
    """Write the log of a synthetic Python course, which a new cohort takes each year.

    Parameters
    ----------
    out
        The new log. Its ending gives the format, and - is CSV on standard output.
    q_matrix_out
        Also write the true Q-matrix here.
    model_out
        Also write the first year's true parameters here, as a model file.
    students
        Students in all, shared among the years. Each makes about 1.3 submissions a question.
    questions
        Questions in the course.
    skills
        Skills in the course, up to 12.
    years
        School years, the last of which is 2024-25.
    drift
        Skills that are harder from the second year on, such as loops.
    drift_size
        How much harder, in log odds.
    no_tags
        Leave out the skills column, so that the Q-matrix has to be learned.
    course
        The course's id.
    seed
        The same seed gives the same log.
    """
    from mastery.batch import simulation
    from mastery.schemas.readers import check_ending, write_q_matrix, write_table

    for path in filter(None, (out, q_matrix_out)):
        check_ending(path)
    outs = {"--out": out, "--q-matrix-out": q_matrix_out, "--model-out": model_out}
    check_outs(outs)
    for option, taken in outs.items():
        # Made-up data must never take the place of a real log or model.
        if taken and str(taken) != "-" and taken.is_file() and taken.stat().st_size:
            raise InputError(f"{option}: {taken} exists; remove it or choose another name")
    if json and str(out) == "-":
        raise InputError("--json and --out - would both write to standard output")
    made = simulation.simulate(
        students=students,
        questions=questions,
        skills=skills,
        years=years,
        drift=drift,
        drift_size=drift_size,
        tags=not no_tags,
        course=course,
        seed=seed,
    )
    write_table(made.log[_COLUMNS if no_tags else [*_COLUMNS, "skills"]], out)
    if q_matrix_out:
        write_q_matrix(made.q_matrix, q_matrix_out)
    if model_out:
        made.model.save(model_out)
    if json:
        print_json(
            {
                "log": str(out),
                "submissions": len(made.log),
                "students": students,
                "questions": questions,
                "skills": list(made.model.skills),
                "drifted": made.drifted,
            }
        )
    else:
        say(f"Wrote {len(made.log):,} simulated submissions by {students:,} students to {out}")
