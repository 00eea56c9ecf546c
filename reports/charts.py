"""Charts as inline SVG, whose text stays text. matplotlib loads only when one is drawn."""

import io
import math
import re
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, for colour-blind readers. Series also differ by their markers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "os^DvPX"
INK, QUIET, RULE, WASH = "#1c2430", "#566070", "#d9dee5", "#f3f6f9"
PAGE_INCHES = 10.0
LABEL_CHARACTERS = 32

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    # Otherwise a skill named "$5 or $10" would be typeset as mathematics.
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.color": INK,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.labelcolor": QUIET,
    "axes.edgecolor": QUIET,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "xtick.color": QUIET,
    "ytick.color": QUIET,
    "grid.color": RULE,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "figure.constrained_layout.wspace": 0.05,
    "figure.constrained_layout.hspace": 0.05,
}
# matplotlib's settings are global, and a worker may draw on several threads.
_drawing = threading.Lock()


class Panel(NamedTuple):
    """One plot of several: its title, what runs along it, and each series' (x, y) points."""

    title: str
    x_label: str
    series: Mapping[str, Sequence[tuple[float, float]]]


def draw(
    description: str,
    paint: "Callable[[Figure], None]",
    *,
    width: float = PAGE_INCHES,
    height: float,
) -> Markup:
    """Have `paint` fill a figure of this many inches. `description` is its text alternative."""
    from matplotlib import style
    from matplotlib.figure import Figure

    text = io.StringIO()
    # A fixed salt gives the same page each time, and one for each chart keeps their ids apart.
    settings = ["default", _STYLE, {"svg.hashsalt": description}]
    with _drawing, style.context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        # The browser draws the text, with fonts that matplotlib lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, height), layout="constrained")
        paint(figure)
        figure.savefig(text, format="svg")
    svg = text.getvalue()
    body = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("</metadata>") + len("</metadata>") :])
    opening = Markup(
        '<svg class="chart" role="img" aria-label="{}" width="{}" viewBox="0 0 {} {}">'
    )
    return opening.format(description, round(width * 96), width * 72, height * 72) + Markup(body)


def line_chart(
    description: str,
    panels: Sequence[Panel],
    y_label: str,
    *,
    columns: int = 3,
    order: Sequence[str] = (),
    one_scale: bool = True,
    y_range: tuple[float, float] | None = None,
    finish: "Callable[[Axes], None] | None" = None,
) -> Markup:
    """Draw panels with one legend. Colours follow `order`, and `finish` may add to each panel."""
    from matplotlib.ticker import MaxNLocator

    names = list(dict.fromkeys(name for panel in panels for name in panel.series))
    columns = min(columns, len(panels))
    rows = math.ceil(len(panels) / columns)

    def paint(figure: "Figure") -> None:
        plots = figure.subplots(rows, columns, sharey=one_scale, squeeze=False)
        lines = {}
        for plot, panel in zip(plots.flat, panels, strict=False):
            for name, points in panel.series.items():
                look = series_look(list(dict.fromkeys([*order, *names])).index(name))
                look["markersize"] = 4 if len(points) < 15 else 2.5
                (lines[name],) = plot.plot([x for x, _ in points], [y for _, y in points], **look)
            plot.set(title=label(panel.title), xlabel=panel.x_label)
            plot.grid(axis="y")
            if all(x == int(x) for points in panel.series.values() for x, _ in points):
                plot.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            if y_range:
                plot.set_ylim(y_range)
            if finish:
                finish(plot)
        for plot in plots.flat[len(panels) :]:
            plot.remove()
        for plot in plots[:, 0]:
            plot.set_ylabel(y_label)
        if len(names) > 1:
            figure.legend(
                [lines[name] for name in names],
                # A label that starts with an underscore would be left out.
                [f" {label(name)}" for name in names],
                loc="outside upper left",
                ncols=min(len(names), 2 * columns + 1),
            )

    width = min(PAGE_INCHES, 0.8 + 4 * columns)
    return draw(description, paint, width=width, height=0.9 + (2.4 if rows == 1 else 1.9) * rows)


def grid_chart(
    description: str, marked: Sequence[Sequence[bool]], rows: Sequence[str], columns: Sequence[str]
) -> Markup:
    """Draw a table of cells, with the marked ones dark."""
    from matplotlib.colors import ListedColormap

    across, down = [label(name) for name in columns], [label(name) for name in rows]
    margin, longest = 0.4 + 0.085 * max(map(len, down)), 0.085 * max(map(len, across))
    step = min(0.3, (PAGE_INCHES - margin) / len(across))
    upright = longest > step

    def middles(names: list[str]) -> list[float]:
        return [place + 0.5 for place in range(len(names))]

    def paint(figure: "Figure") -> None:
        plot, colours = figure.subplots(), ListedColormap([WASH, "#005a8c"])
        plot.pcolormesh(marked, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=0.8)
        plot.set_xticks(middles(across), across, rotation=90 * upright, fontsize=8)
        plot.set_yticks(middles(down), down)
        plot.invert_yaxis()
        plot.tick_params(length=0, labelcolor=INK)
        plot.spines[:].set_visible(False)

    height = 0.4 + longest * upright + len(down) * 0.22
    return draw(description, paint, width=margin + step * len(across), height=height)


def series_look(number: int) -> dict[str, Any]:
    """The colour and marker of a chart's first, second, ... series."""
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def label(name: str) -> str:
    """Fit a user's text on one line of a chart. Long names often differ only at their ends."""
    line = "".join(letter if letter.isprintable() else " " for letter in name)
    half = LABEL_CHARACTERS // 2
    return line if len(line) <= LABEL_CHARACTERS else f"{line[: half - 1]}…{line[-half:]}"
