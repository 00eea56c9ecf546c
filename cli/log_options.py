"""The options of every command that takes a log."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Annotated

import pandas as pd
from cyclopts import Parameter

from mastery.cli.output import say
from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError
from mastery.schemas.log_times import DateOrder
from mastery.schemas.readers.containers import file_name
from mastery.schemas.readers.logs import LogFile, read_log_file
from mastery.schemas.readers.q_matrix import QMatrix, read_q_matrix
from mastery.schemas.readers.reading import Format, Reading

LogPath = Annotated[
    Path,
    Parameter(
        allow_leading_hyphen=True,
        help="CSV, TSV, Excel, Parquet, JSON or JSON Lines, or - for standard input.",
    ),
]


@Parameter(name="*", group="Reading the log")
@dataclass(frozen=True, kw_only=True)
class LogOptions:
    """How to read a log.

    Parameters
    ----------
    course
        The course of a log that names none. In a log of several courses, the one to read.
    column
        FIELD=HEADING, such as student=Email. Repeat it for each field. FIELD= ignores a column.
    format
        The platform that wrote the log, if its columns do not tell.
    max_score
        Full marks, where scores do not run from 0 to 1.
    source
        A name for a log with no times or ids that grows, so that its old rows count only once.
        For Moodle, the quiz's name, which send needs and the rest take from the file's.
    timezone
        The zone of times that name none, such as Europe/Paris. Otherwise UTC.
    date_order
        The order of day, month and year in dates such as 03/04/2026.
    skill_separator
        What stands between several skills in one cell. Otherwise ~~.
    skill_model
        Which KC model of a DataShop export to read. Otherwise Default, or the first useful one.
    encoding
        The encoding of a log that is not Unicode or Windows-1252, such as cp1251.
    q_matrix_encoding
        The same for the Q-matrix.
    sheet
        The sheet of a workbook that holds the log.
    skip_bad_rows
        Report bad rows and go on without them.
    """

    course: str | None = None
    column: list[str] = field(default_factory=list)
    format: Format | None = None
    max_score: float | None = None
    source: str | None = None
    timezone: str | None = None
    date_order: DateOrder | None = None
    skill_separator: str | None = None
    skill_model: str | None = None
    encoding: str | None = None
    q_matrix_encoding: str | None = None
    sheet: str | None = None
    skip_bad_rows: bool = False

    def read(self, path: Path, *, default_course: str | None = None) -> pd.DataFrame:
        """Read a log. `default_course` is its course if neither it nor --course names one."""
        return self.read_file(path, default_course=default_course).log

    def read_file(
        self, path: Path, *, default_course: str | None = None, for_sending: bool = False
    ) -> LogFile:
        """Read a log with each row's place in the file, and say how it was read."""
        options = vars(self).copy()
        del options["column"], options["q_matrix_encoding"]
        reading = Reading(
            columns=self._columns(),
            default_course=default_course,
            for_sending=for_sending,
            **options,
        )
        found = read_log_file(path, reading)
        for note in found.notes:
            say(f"{file_name(path)}: {note}")
        self._mention_joined_skills(path, found.log["skills"].to_numpy())
        return found

    def read_q_matrix(self, path: Path) -> QMatrix:
        """Read the Q-matrix that goes with the log."""

        def report(rows: str) -> None:
            say(f"{file_name(path)}: skipped {rows}")

        q_matrix = read_q_matrix(
            path,
            skill_separator=self.skill_separator,
            encoding=self.q_matrix_encoding,
            on_bad_rows=report if self.skip_bad_rows else None,
        )
        self._mention_joined_skills(path, q_matrix.values())
        return q_matrix

    def _mention_joined_skills(self, path: Path, tags: Iterable[tuple[str, ...]]) -> None:
        """`a, b` may be one skill's name, but hardly where `a` and `b` are skills too."""
        names = set[str]().union(*set(tags)) if self.skill_separator is None else set()
        for name, mark in product(sorted(names), ",;|"):
            if mark in name and names.issuperset(part.strip() for part in name.split(mark)):
                say(
                    f"{file_name(path)}: {shown(name)} is read as one skill; "
                    f"if it is several, give --skill-separator '{mark}'"
                )
                return

    def _columns(self) -> dict[str, str]:
        for pair in self.column:
            if "=" not in pair:
                raise InputError(f"--column: expected FIELD=HEADING, got {shown(pair)}")
        return dict(pair.split("=", 1) for pair in self.column)
