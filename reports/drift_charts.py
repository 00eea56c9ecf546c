"""The drift page's charts."""

import math
from typing import TYPE_CHECKING

from markupsafe import Markup

from mastery.reports.charts import COLOURS, INK, QUIET, draw, label, series_look
from mastery.reports.drift_words import MODELS, compared
from mastery.schemas.drift_report import DriftReport

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_ARROWS = 20
_LETTERS_ACROSS = 90
_EASIER, _HARDER = COLOURS[:2]


def auc_chart(report: DriftReport) -> Markup:
    """Each period's model on each period, with intervals, in a panel for each student model."""
    names, models = [label(each.name) for each in report.periods], report.models
    rows = math.ceil(
        len(models) / max(_LETTERS_ACROSS // (len(names) * max(7, *map(len, names))), 2)
    )
    columns = math.ceil(len(models) / rows)

    def paint(figure: "Figure") -> None:
        plots = figure.subplots(rows, columns, sharey=True, squeeze=False)
        marks = {}
        for plot, model in zip(plots.flat, models, strict=False):
            for trained, cells in enumerate(report.rows(model)):
                look, aside = series_look(trained), ((trained + 0.5) / len(names) - 0.5) * 0.6
                for tested, cell in enumerate(cells):
                    if cell.auc is None:
                        continue
                    x = tested + aside
                    plot.plot([x, x], [cell.low, cell.high], color=look["color"], linewidth=1)
                    (marks[trained],) = plot.plot(x, cell.auc, linestyle="", markersize=5, **look)
                    if tested == trained:
                        plot.plot(x, cell.auc, "o", markersize=10, fillstyle="none", color=INK)
            slanted = max(map(len, names)) * len(names) * columns > _LETTERS_ACROSS
            slant = {"rotation": 25, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
            plot.set_xticks(range(len(names)), names, **slant)
            plot.set(title=MODELS[model], xlabel="Tested on", xlim=(-0.5, len(names) - 0.5))
            plot.grid(axis="y")
        for plot in plots.flat[len(models) :]:
            plot.remove()
        for plot in plots[:, 0]:
            plot.set_ylabel("AUC")
        labels = [f"Trained on {names[trained]}" for trained in marks]
        figure.legend(list(marks.values()), labels, loc="outside upper left", ncols=5)

    return draw("AUC of each period's model on each period", paint, height=0.6 + 2.6 * rows)


def skill_chart(report: DriftReport) -> Markup:
    """An arrow from each drifted skill's earlier parameters to its later ones."""
    shown = report.skills[:MOST_ARROWS]

    def paint(figure: "Figure") -> None:
        plots = figure.subplots(1, len(shown[0].parameters), sharex=True, sharey=True)
        for plot, name in zip(plots, shown[0].parameters, strict=True):
            for row, each in enumerate(shown):
                before, after = (each.parameters[name][n] for n in compared(report, each))
                harder = ((after or 0) > (before or 0)) == (name == "slip")
                colour = QUIET if name not in each.changed else _HARDER if harder else _EASIER
                _arrow(plot, row, before, after, colour)
            _frame(plot, [each.skill for each in shown])
            plot.set_title(name.capitalize())
        plots[0].set_xlim(left=-0.03)

    return draw("Parameters of the skills that drifted", paint, height=0.8 + 0.27 * len(shown))


def question_chart(report: DriftReport) -> Markup:
    """An arrow from each changed question's earlier share right to its later one."""
    shown = report.questions[:MOST_ARROWS]

    def paint(figure: "Figure") -> None:
        plot = figure.subplots()
        for row, each in enumerate(shown):
            before, after = (each.share_right[n] for n in compared(report, each))
            _arrow(plot, row, before, after, _HARDER if each.change < 0 else _EASIER)
        _frame(plot, [each.question for each in shown])
        plot.set(xlim=(-0.02, 1.02), xlabel="First response right")
        plot.xaxis.set_major_formatter("{x:.0%}")

    height = 0.8 + 0.22 * len(shown)
    return draw("The questions that changed most", paint, width=7.5, height=height)


def _arrow(plot: "Axes", row: int, start: float | None, end: float | None, colour: str) -> None:
    ends = [start or 0, end or 0]
    plot.plot(ends, [row, row], color=colour, marker="o", markevery=[0], markerfacecolor="white")
    plot.plot(ends[1], row, color=colour, marker=">" if ends[1] > ends[0] else "<", markersize=6)


def _frame(plot: "Axes", names: list[str]) -> None:
    plot.set_yticks(range(len(names)), [label(name) for name in names])
    plot.set_ylim(len(names) - 0.4, -0.6)
    plot.tick_params(axis="y", length=0, labelcolor=INK)
    plot.grid(axis="x")
