import html
import math
import subprocess
import sys

import pytest

from mastery.reports.charts import Panel, grid_chart, line_chart
from mastery.reports.page import counted, figure, percent

NAMES = ["$5 or $10", r"$\frac{$", "</text><script>&", "_private", "循环", '"a" <g id="b">']


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text_in_charts():
    lines = line_chart('say "<b>"', [Panel("t", "x", {name: [(1, 2)] for name in NAMES})], "y")
    grid = grid_chart("grid", [[True, False]] * len(NAMES), NAMES, ["a", "b"])
    for name in NAMES:
        assert f"{html.escape(name, quote=False)}</text>" in lines
        assert f"{html.escape(name, quote=False)}</text>" in grid
    assert 'role="img" aria-label="say &#34;&lt;b&gt;&#34;"' in lines
    assert "<script" not in lines + grid
    assert "http" not in lines + grid


def test_the_same_chart_is_the_same_text():
    panels = [Panel("t", "x", {"a": [(1, 2), (2, 3)]})]
    assert line_chart("d", panels, "y") == line_chart("d", panels, "y")


def test_numbers_are_shown_for_reading():
    assert [figure(0.12345), figure(-1e-9), percent(0.5)] == ["0.123", "0.000", "50%"]
    assert figure(None) == figure(math.nan) == percent(None) == "\N{EN DASH}"
    assert [counted(1, "skill"), counted(1200, "skill")] == ["1 skill", "1,200 skills"]


def test_matplotlib_is_not_imported_until_a_chart_is_drawn():
    code = "import sys, mastery.reports.charts; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
