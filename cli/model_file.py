"""`mastery model show`, `export` and `import`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mastery.cli.model_summary import print_summary, summary
from mastery.cli.out_path import check_out, check_outs
from mastery.cli.output import Json, print_json, say
from mastery.cli.policy_options import PolicyOptions
from mastery.models.model import Model, Policy
from mastery.reports.page import counted
from mastery.schemas.errors import InputError
from mastery.schemas.submission import DEFAULT_COURSE

Output = Annotated[Path | None, Parameter(allow_leading_hyphen=True)]

# Not from MASTERY_Q_MATRIX, which names the expert's file that the other commands read.
QMatrixOutput = Annotated[Output, Parameter(allow_config=False, env_var="MASTERY_Q_MATRIX_OUT")]


def show(model: Path, /, *, json: Json = False) -> None:
    """Describe a model file: its policy, its held-out scores, and each skill's parameters.

    Parameters
    ----------
    model
        The model file.
    """
    loaded = Model.load(model)
    if json:
        print_json(summary(loaded))
    else:
        print_summary(loaded)


def export(model: Path, /, *, q_matrix: QMatrixOutput = None, pybkt: Output = None) -> None:
    """Write a model's Q-matrix, its parameters, or both. A name of - is standard output.

    Parameters
    ----------
    model
        The model file.
    q_matrix
        Where to write the Q-matrix, with the columns question and skill.
    pybkt
        Where to write the parameters, with pyBKT's columns skill, param, class and value.
    """
    from mastery.schemas.readers import check_ending, write_q_matrix, write_table

    if not (q_matrix or pybkt):
        raise InputError("say what to write: --q-matrix FILE, --pybkt FILE or both")
    for path in filter(None, (q_matrix, pybkt)):
        check_ending(path)
    check_outs({"--q-matrix": q_matrix, "--pybkt": pybkt}, model)
    loaded = Model.load(model)
    if q_matrix:
        write_q_matrix(loaded.q_matrix, q_matrix)
        say(f"Wrote the skills of {counted(len(loaded.q_matrix), 'question')} to {q_matrix}")
    if pybkt:
        from mastery.batch.bkt import parameter_table

        write_table(parameter_table(loaded), pybkt)
        say(f"Wrote the parameters of {counted(len(loaded.skills), 'skill')} to {pybkt}")


def import_(
    parameters: Path,
    /,
    *,
    out: Path,
    q_matrix: Path | None = None,
    course: str = DEFAULT_COURSE,
    policy: PolicyOptions | None = None,
    json: Json = False,
) -> None:
    """Make a model file from pyBKT's parameters. A skill with senseless verdicts is refused.

    Parameters
    ----------
    parameters
        The table that pyBKT's model.params().to_csv(path) writes.
    out
        The model file to write.
    q_matrix
        Each question's skills. Without it, submissions must name their own.
    course
        The course that the model is for.
    """
    from mastery.batch.bkt.pybkt_exchange import COLUMNS, from_pybkt
    from mastery.batch.training.policy import amended
    from mastery.schemas.readers.containers import errors_in, open_table

    check_out("--out", out, parameters, q_matrix)
    settled = amended(Policy(), **vars(policy or PolicyOptions()))
    if settled.rule == "average":
        raise InputError("--rule: average needs each question's median, which only train finds")
    with errors_in(parameters):
        table = open_table(parameters, COLUMNS)
        if len(table.faults.rows):
            raise InputError(table.faults.describe())
    model = from_pybkt(table.cells, q_matrix, course=course, policy=settled)
    model.save(out)
    if json:
        print_json(summary(model))
    say(f"Wrote {counted(len(model.skills), 'skill')} to {out}")
    needed = {name for skills in model.q_matrix.values() for name in skills}
    if lacking := len(needed - model.skills.keys()):
        say(f"The defaults serve {counted(lacking, 'skill')} of the Q-matrix that the table lacks")
