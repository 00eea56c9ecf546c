"""A drift report, as tables for a terminal."""

from mastery.cli.output import results
from mastery.cli.printable import printable
from mastery.cli.tables import table_of
from mastery.reports import drift_words as words
from mastery.reports.page import figure
from mastery.schemas.drift_report import DriftReport, StudentModel

_ROWS_SHOWN = 10


def print_report(report: DriftReport) -> None:
    """Print the tables, and end on the verdict."""
    _print(words.periods(report))
    for model in report.models:
        _print(_crossed(report, model))
    _print(words.losses(report))
    _print(words.other_losses(report))
    _print(words.skills(report), _ROWS_SHOWN)
    _print(words.questions(report), _ROWS_SHOWN)
    _print(words.mix(report))
    _print(words.q_matrix(report))
    results.print("Verdict", style="bold")
    results.print(printable(report.verdict))


def _crossed(report: DriftReport, model: StudentModel) -> words.Section:
    names = [each.name for each in report.periods]
    rows = [
        [name, *(f"{figure(cell.auc)}{_margin(cell.auc, cell.low)}" for cell in cells)]
        for name, cells in zip(names, report.rows(model), strict=True)
    ]
    headings = ["Trained on", *names]
    if len(names) > 2:
        as_training, as_testing = words.means(report, model)
        rows = [[*row, mean] for row, mean in zip(rows, as_training, strict=True)]
        rows, headings = [*rows, ["Others", *as_testing]], [*headings, "Others"]
    title = f"{words.MODELS[model]}: AUC on each period, with its 95% margin"
    return words.Section(title, "", headings, rows)


def _margin(auc: float | None, low: float | None) -> str:
    return "" if auc is None or low is None else f"±{figure(auc - low).removeprefix('0')}"


def _print(section: words.Section, most_rows: int | None = None) -> None:
    results.print(section.title, style="bold")
    if section.finding:
        results.print(printable(section.finding))
    headings, texts = [printable(heading) for heading in section.headings], section.texts
    table = table_of(headings[:texts], headings[texts:], section.rows[:most_rows])
    if section.rows:
        results.print(table)
    if unshown := len(section.rows) - table.row_count:
        results.print(f"and {unshown:,} more, which --json and --html list")
    results.print()
