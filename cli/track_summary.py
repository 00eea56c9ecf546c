"""What `mastery track` tells of a log: the counts, the weakest skills, and who is stuck."""

from typing import Any

import pandas as pd
from msgspec import Struct
from rich import box
from rich.table import Table

from mastery.cli.output import results, say
from mastery.cli.printable import printable
from mastery.models.results import Applied
from mastery.reports.page import counted
from mastery.reports.teacher.classes import STUCK_RESPONSES, is_stuck
from mastery.schemas.readers.logs import LogFile

_SKILLS_SHOWN = 20
_STUDENTS_SHOWN = 5
_LONGEST_NAME = 70
_REJECTIONS_SHOWN = 10


class SkillSummary(Struct):
    """How the students who practised a skill stand in it."""

    course: str
    skill: str
    students: int
    mastered: int
    responses: int
    mean_bkt: float


class Summary(Struct):
    """The result of `track --json`. The skill that most students have yet to master is first."""

    submissions: int
    erasures: int
    counts: dict[str, int]
    students: int
    courses: list[str]
    skills: list[SkillSummary]
    rejected: list[dict[str, Any]]

    def headline(self) -> str:
        """Give the counts in one line."""
        sizes = {
            "submission": self.submissions,
            "student": self.students,
            "skill": len(self.skills),
        }
        totals = ", ".join(counted(size, noun) for noun, size in sizes.items())
        rest = [f"{n:,} {result}" for result, n in self.counts.items() if n and result != "applied"]
        return f"Tracked {totals}" + (f" ({', '.join(rest)})" if rest else "")


def summarise(found: LogFile, applied: Applied, table: pd.DataFrame) -> Summary:
    """Sum up a log that has been tracked."""
    skills = table.groupby(["course", "skill"], as_index=False).agg(
        students=("student", "size"),
        mastered=("mastered", "sum"),
        responses=("responses", "sum"),
        mean_bkt=("bkt", "mean"),
    )
    rows = [SkillSummary(*row) for row in skills.itertuples(index=False)]
    erasures = int(found.log["type"].notna().sum())
    rejected = sorted((int(found.places[at]), reason) for at, reason in applied.rejected)
    return Summary(
        submissions=len(found.log) - erasures,
        erasures=erasures,
        counts=applied.counts,
        students=table["student"].nunique(),
        courses=table["course"].unique().tolist(),
        # In the order of the class's page.
        skills=sorted(rows, key=lambda row: (row.mastered - row.students, row.mean_bkt)),
        rejected=[{found.unit: place, "reason": reason} for place, reason in rejected],
    )


def report_rejected(summary: Summary, unit: str, name: str) -> None:
    """Tell of the rows that the tracker refused, as a worker would have."""
    for row in summary.rejected[:_REJECTIONS_SHOWN]:
        say(f"{name}: rejected {unit} {row[unit]}: {row['reason']}")
    if (more := len(summary.rejected) - _REJECTIONS_SHOWN) > 0:
        say(f"{name}: rejected {more:,} more; --json lists them all")


def print_summary(summary: Summary, table: pd.DataFrame) -> None:
    """Print the counts, the weakest skills, and the students who are most stuck."""
    results.print(summary.headline(), soft_wrap=True)
    if not summary.skills:
        return

    def named(course: str, skill: str) -> str:
        name = printable(f"{course}: {skill}" if len(summary.courses) > 1 else skill)
        return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..."

    skills = _table(["Skill, weakest first"], ["Students", "Mastered", "Mean BKT", "Responses"])
    for row in summary.skills[:_SKILLS_SHOWN]:
        share, mean = f"{row.mastered / row.students:.0%}", f"{row.mean_bkt:.2f}"
        figures = (f"{row.students:,}", share, mean, f"{row.responses:,}")
        skills.add_row(named(row.course, row.skill), *figures)
    results.print("", skills)
    if (more := len(summary.skills) - _SKILLS_SHOWN) > 0:
        results.print(f"and {more:,} more")
    stuck = table[is_stuck(table["responses"], table["bkt"], table["ema"], table["mastered"])]
    if len(stuck):
        count = stuck["student"].nunique()
        results.print(
            f"\nStudents still mostly wrong after {STUCK_RESPONSES} or more responses: {count:,}"
        )
        students = _table(["Student", "Skill"], ["Responses", "BKT"])
        worst = stuck.sort_values(["bkt", "responses"], ascending=[True, False])
        for state in worst.drop_duplicates("student")[:_STUDENTS_SHOWN].to_dict("records"):
            who = (printable(state["student"]), named(state["course"], state["skill"]))
            students.add_row(*who, f"{state['responses']:,}", f"{state['bkt']:.2f}")
        results.print(students)
    say("\n--out FILE.csv writes every student's state in every skill.")


def _table(names: list[str], figures: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in names:
        table.add_column(heading, overflow="fold")
    for heading in figures:
        table.add_column(heading, justify="right", no_wrap=True)
    return table
