"""The page of `evaluate` and `compare`."""

from collections import Counter
from typing import TYPE_CHECKING

from markupsafe import Markup

from mastery.reports import evaluation_words as words
from mastery.reports.charts import QUIET, Panel, grid_chart, line_chart
from mastery.reports.evaluation_words import Plain
from mastery.reports.page import figure, render

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CURVES_SHOWN = 12
QUESTIONS_SHOWN = 50
SKILLS_SHOWN = 24
# Chance puts a bin with fewer responses far from the diagonal.
LEAST_IN_A_BIN = 20


def evaluation_page(report: Plain) -> str:
    """Make the page from a report, as its JSON has it."""
    return render(
        "evaluation.html",
        report=report,
        words=words,
        comparing=report["report"] == "compare",
        by_k=_error_chart(report, "k"),
        by_setting=_error_chart(report, "setting"),
        calibration=_calibration_chart(report),
        least_in_a_bin=LEAST_IN_A_BIN,
        learning=_learning_chart(report),
        curves_shown=CURVES_SHOWN,
        q_charts={name: _q_matrix_chart(name, rows) for name, rows in report["q_matrices"].items()},
    )


def _error_chart(report: Plain, against: str) -> Markup | None:
    series: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for curve in report["curves"]:
        if curve["against"] == against:
            series.setdefault(curve["model"], {})[curve["domain"] or "this model"] = curve["points"]
    if not series:
        return None
    panels, lows = [], []
    for model, lines in series.items():
        letter = "k" if against == "k" else words.SETTINGS[model]
        meaning = {"k": "skills", "λ": "weight of the past", "N": "right in a row"}[letter]
        panels.append(Panel(words.MODELS[model], f"{letter}, {meaning}", lines))
        error, at = min((y, x) for points in lines.values() for x, y in points)
        lows.append(f"{words.MODELS[model]} is lowest at {letter} = {at:g}, with {figure(error)}.")
    # A domain model keeps its colour from chart to chart.
    domains = list(dict.fromkeys(each["domain"] or "this model" for each in report["results"]))
    return line_chart(f"RMSE. {' '.join(lows)}", panels, "RMSE", order=domains, one_scale=False)


def _calibration_chart(report: Plain) -> Markup:
    results = [
        each
        for each in words.leaders(report)
        if each["model"] not in ("nccr", "majority", "random")
    ]
    panels = []
    for result in results:
        bins = [each for each in result["calibration"] if each["responses"] >= LEAST_IN_A_BIN]
        points = [(each["forecast"], each["right"]) for each in bins]
        panels.append(Panel(words.name(result), "Forecast", {"": points}))

    def add_diagonal(plot: "Axes") -> None:
        plot.axline((0, 0), (1, 1), color=QUIET, linewidth=0.8, linestyle="--", zorder=1)
        plot.set(xlim=(-0.03, 1.03), xticks=[0, 0.5, 1])

    gaps = (
        f"{words.name(each)}, {figure(each['scores']['calibration_error'])}" for each in results
    )
    description = f"Share right against forecast. Calibration error: {'; '.join(gaps)}."
    return line_chart(
        description, panels, "Share right", columns=4, y_range=(-0.03, 1.03), finish=add_diagonal
    )


def _learning_chart(report: Plain) -> Markup:
    panels, spans = [], []
    for skill, curve in list(report["learning_curves"].items())[:CURVES_SHOWN]:
        lines = {
            line: [(point["number"], point[field]) for point in curve]
            for line, field in (("Share right", "right"), ("Mean forecast", "forecast"))
        }
        panels.append(Panel(skill, "Opportunity", lines))
        spans.append(f"{skill}, from {curve[0]['right']:.0%} to {curve[-1]['right']:.0%}")
    description = f"Share right at each opportunity: {'; '.join(spans)}."
    return line_chart(description, panels, "Chance of right", y_range=(-0.03, 1.03))


def _q_matrix_chart(name: str, q_matrix: Plain) -> tuple[Markup, str]:
    """Draw the most answered questions, and say what was left out."""
    questions = list(q_matrix)[:QUESTIONS_SHOWN]
    sizes = Counter(skill for question in questions for skill in q_matrix[question])
    skills = [skill for skill, _ in sizes.most_common(SKILLS_SHOWN)]
    questions.sort(key=lambda each: ([skill not in q_matrix[each] for skill in skills], each))
    cells = [[skill in q_matrix[question] for question in questions] for skill in skills]
    total = len({skill for row in q_matrix.values() for skill in row})
    left_out = ""
    if len(questions) < len(q_matrix) or len(skills) < total:
        left_out = (
            f"Shown are the {len(questions)} most answered of {len(q_matrix):,} questions, "
            f"and {len(skills)} of {total:,} skills."
        )
    listed = (
        f"{skill}: {', '.join(q for q in questions if skill in q_matrix[q])}" for skill in skills
    )
    description = f"The {name} Q-matrix. {'. '.join(listed)}."
    return grid_chart(description, cells, skills, questions), left_out
