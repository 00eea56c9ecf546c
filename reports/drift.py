"""The drift page, and its summary for use inside another page."""

from markupsafe import Markup

from mastery.reports import drift_charts, drift_words
from mastery.reports.page import render
from mastery.schemas.drift_report import DriftReport


def drift_page(report: DriftReport) -> str:
    """Return one self-contained HTML page, with charts."""
    return render("drift.html", report=report, words=drift_words, charts=drift_charts)


def drift_summary(report: DriftReport) -> Markup:
    """Return the verdict and BKT's train-by-test table. It draws no chart, and so is quick."""
    return Markup(render("drift_summary.html", report=report, words=drift_words))
