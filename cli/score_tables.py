"""The results of `evaluate` and `compare`, for a terminal, a program or a browser."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from cyclopts import Parameter
from msgspec import to_builtins
from rich.console import Console

from mastery.batch.evaluation.results import Report
from mastery.cli.out_path import check_out
from mastery.cli.output import Json, print_json, results, say
from mastery.cli.progress import steps
from mastery.cli.tables import table_of
from mastery.reports import evaluation_words as words
from mastery.reports.page import counted, figure

_SKILLS_SHOWN = 20


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ScoreOptions:
    """What to report, and how.

    Parameters
    ----------
    score_after
        Also score each state after it has seen the answer, which is no forecast.
    seed
        The same seed gives the same folds and results.
    html
        Write one self-contained page, with charts.
    """

    score_after: bool = False
    seed: int = 0
    html: Path | None = None
    json: Json = False

    def progress(self, *inputs: Path | None) -> AbstractContextManager[Callable[[str], None]]:
        """Show each step of the work, having first made sure that its page can be written."""
        if self.html:
            check_out("--html", self.html, *inputs)
        return steps("Scoring")

    def show(self, report: Report) -> None:
        """Print the report, and write its page."""
        if self.json:
            print_json(report)
        else:
            _print_tables(to_builtins(report))
        if self.html:
            report.to_html(self.html)
            say(f"Wrote {self.html}")


def _print_tables(report: words.Plain) -> None:
    _line(words.scope(report))
    _print_scores(report["results"] + report["baselines"])
    _line(words.verdict(report))
    leaders = words.leaders(report)
    skills = leaders[0]["by_skill"]
    rows = [
        [skill, counted(scores["responses"])]
        + [figure(result["by_skill"][skill]["rmse"]) for result in leaders]
        for skill, scores in list(skills.items())[:_SKILLS_SHOWN]
    ]
    headings = [words.name(result).replace(" on ", " on\n") for result in leaders]
    _print_table(["RMSE by skill"], ["Responses", *headings], rows)
    if len(skills) > _SKILLS_SHOWN:
        _line(
            f"These are the most practised of {len(skills):,} skills; --json and --html have all."
        )
    if report["scored_after"]:
        _line(f"Scored after the answer. {words.NO_FORECAST}")
        _print_scores(report["scored_after"])


def _print_scores(scored: Sequence[words.Plain]) -> None:
    rows = [
        [words.name(each), words.choices(each)] + [figure(each["scores"][n]) for n in words.SCORES]
        for each in scored
    ]
    _print_table(["Model", "With"], words.SCORES.values(), rows)


def _print_table(texts: Iterable[str], numbers: Iterable[str], rows: list[list[str]]) -> None:
    # A file or a pipe has no width for a row to fit in.
    console = results if results.is_terminal else Console(width=200, markup=False, emoji=False)
    results.print()
    console.print(table_of(texts, numbers, rows))
    results.print()


def _line(text: str) -> None:
    results.print(text, soft_wrap=True)
