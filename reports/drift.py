"""The page of `drift`."""

from mastery.reports import drift_charts, drift_words
from mastery.reports.page import render
from mastery.schemas.drift_report import DriftReport


def drift_page(report: DriftReport) -> str:
    """Return one self-contained HTML page, with charts."""
    return render("drift.html", report=report, words=drift_words, charts=drift_charts)
