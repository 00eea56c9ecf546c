"""`mastery export`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from mastery.cli.connection_options import LOCAL_KAFKA, ConnectionOptions
from mastery.cli.output import Json, notes, print_json, say
from mastery.cli.printable import printable
from mastery.schemas import InputError
from mastery.schemas.files import file_stem

if TYPE_CHECKING:
    import pandas as pd


def export(
    *,
    out: Path,
    models: Path | None = None,
    course: str | None = None,
    json: Json = False,
    kafka: ConnectionOptions = LOCAL_KAFKA,
) -> None:
    """Back up the histories and erasures as a plain log, and each course's current model.

    To restore, `mastery model publish` each model and `mastery send` the log.

    Parameters
    ----------
    out
        The log to write. Its ending sets the format, such as .csv, .csv.gz or .parquet, and - is
        CSV on standard output.
    models
        The folder for the models. Default: the log's name with .models added.
    course
        Export only this course.
    """
    from mastery.schemas.readers import check_ending, write_log
    from mastery.streams.backup import stored_log
    from mastery.streams.model_topic import current_models

    check_ending(out)
    if str(out) == "-" and (json or not models):
        raise InputError("--out - needs a folder for the --models, and cannot go with --json")
    connection, counts = kafka.connection(), Counter[str](submissions=0, erasures=0)

    def counted(parts: Iterator["pd.DataFrame"]) -> Iterator["pd.DataFrame"]:
        for part in parts:
            counts.update(submissions=int(part["type"].isna().sum()))
            counts.update(erasures=int(part["type"].notna().sum()))
            status.update(f"Read {counts['submissions']:,} submissions")
            yield part
        if course is not None and not counts["submissions"]:
            raise InputError(f"course: no submissions are stored for {course!r}")

    with (
        notes.status("Reading the histories") as status,
        closing(stored_log(connection, course=course)) as log,
    ):
        write_log(counted(log), out)
    folder, written = models or Path(f"{out}.models"), []
    for name, (model, _) in current_models(connection).items():
        if course in (None, name):
            written.append(folder / f"{file_stem(name)}.json")
            folder.mkdir(parents=True, exist_ok=True)
            model.save(written[-1])
    if json:
        print_json({"log": str(out), **counts, "models": list(map(str, written))})
        return
    totals = f"{counts['submissions']:,} submissions and {counts['erasures']:,} erasures"
    # Said, because the course may have come from the environment.
    totals += "" if course is None else f" of the course {course!r} alone"
    for line in (f"Wrote {totals} to {out}", *(f"Wrote a model to {path}" for path in written)):
        say(printable(line))
