"""`mastery track`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import msgspec
import pandas as pd
from cyclopts import Parameter

from mastery.cli.log_options import LogOptions, LogPath
from mastery.cli.out_path import check_outs
from mastery.cli.output import Json, print_json, say
from mastery.cli.track_summary import print_summary, report_rejected, summarise
from mastery.models.model import Model
from mastery.models.tracker import Tracker
from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError
from mastery.schemas.files import whole_file
from mastery.schemas.log_columns import listed
from mastery.schemas.mastery_event import GENERAL_SKILL, Update
from mastery.schemas.readers import check_ending, write_table
from mastery.schemas.readers.containers import file_name
from mastery.schemas.readers.q_matrix import QMatrix

Output = Annotated[Path | None, Parameter(allow_leading_hyphen=True)]

_STANDARD_OUTPUT = Path("-")


def track(
    log: LogPath,
    /,
    *,
    model: Path | None = None,
    q_matrix: Path | None = None,
    events: Output = None,
    out: Output = None,
    html: Path | None = None,
    json: Json = False,
    reading: LogOptions | None = None,
) -> None:
    """Track mastery in a log, with no broker. The result is the one that workers would reach.

    Parameters
    ----------
    model
        A model file from `mastery train`. A log that names no course is this model's course.
    q_matrix
        Each question's skills, long or wide. It overrules the model's and the log's own.
    events
        Write every mastery event here as JSON Lines, or to standard output for -.
    out
        Write the final table here (.csv, .tsv, .xlsx, .parquet, .json, .jsonl), or as CSV for -.
    html
        Write the class, student and model pages here, as one file that opens in a browser.
    """
    reading = reading or LogOptions()
    if [events, out].count(_STANDARD_OUTPUT) + json > 1:
        raise InputError("only one of --json, --out - and --events - can have standard output")
    outputs = {"--events": events, "--out": out, "--html": html}
    files = {option: path for option, path in outputs.items() if _is_file(path)}
    check_outs(files, log, model, q_matrix)
    if out:
        check_ending(out)
    trained = Model.load(model) if model else None
    skills = reading.read_q_matrix(q_matrix) if q_matrix else {}
    found = reading.read_file(log, default_course=trained.course if trained else None)
    submissions = found.log[found.log["type"].isna()]
    if submissions.empty:
        raise InputError(f"{file_name(log)}: nothing is graded: it holds no submissions")
    models = models_for(submissions, trained, skills, reading.course)
    _report_unknown_questions(submissions, models)
    tracker = Tracker(*models)
    with _event_writer(events) as on_updates:
        applied = tracker.apply_log(found.log, on_updates)
        table = tracker.table()
        if out:
            write_table(table, out)
        if html:
            from mastery.reports.page import write_page
            from mastery.reports.teacher.pages import saved_page

            write_page(html, saved_page(tracker))
    summary = summarise(found, applied, table)
    report_rejected(summary, found.unit, file_name(log))
    if json:
        print_json(summary)
    elif any(outputs.values()):
        say(summary.headline())
    else:
        print_summary(summary, table)


def _is_file(path: Path | None) -> bool:
    return path is not None and path != _STANDARD_OUTPUT and not path.is_char_device()


def models_for(
    submissions: pd.DataFrame, trained: Model | None, skills: QMatrix, course: str | None
) -> list[Model]:
    """Return the model of each course that has a trained one or a Q-matrix."""
    courses = submissions["course"].unique().tolist()
    models = {name: Model(course=name) for name in courses} if skills else {}
    if trained:
        name = course or trained.course
        if name not in courses:
            raise InputError(
                f"the model is of course {shown(name)} and the log of {listed(courses)}; "
                "to use it all the same, name the log's course with --course"
            )
        if name != trained.course:
            say(f"using the model of course {shown(trained.course)} for {shown(name)}")
        if others := [other for other in courses if other != name]:
            say(f"tracked with default parameters, as the model is not theirs: {listed(others)}")
        models[name] = msgspec.structs.replace(trained, course=name)
    return [msgspec.structs.replace(m, q_matrix=m.q_matrix | skills) for m in models.values()]


def _report_unknown_questions(submissions: pd.DataFrame, models: list[Model]) -> None:
    known = {model.course: model.q_matrix for model in models}
    untagged = submissions.loc[~submissions["skills"].astype(bool), ["course", "question"]]
    pairs = untagged.dropna().drop_duplicates().itertuples(index=False)
    if unknown := [question for course, question in pairs if question not in known.get(course, ())]:
        advice = "--q-matrix or --model gives skills" if not models else listed(unknown[:3])
        say(f"questions with no skill, counted toward {GENERAL_SKILL}: {len(unknown):,} ({advice})")


@contextmanager
def _event_writer(path: Path | None) -> Iterator[Callable[[list[Update]], object] | None]:
    if path is None:
        yield None
        return
    with ExitStack() as stack:
        if path == _STANDARD_OUTPUT:
            file = sys.stdout.buffer
        else:
            file = stack.enter_context(stack.enter_context(whole_file(path)).open("wb"))
        encode = msgspec.json.Encoder().encode_lines
        yield lambda updates: file.write(encode(updates))
