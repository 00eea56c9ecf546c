"""`mastery drift`."""

from pathlib import Path

from mastery.cli.drift_tables import print_report
from mastery.cli.log_options import LogOptions, LogPath
from mastery.cli.out_path import check_out
from mastery.cli.output import Json, print_json, say
from mastery.cli.progress import steps
from mastery.models.model import Model, Rule
from mastery.reports.drift import drift_page
from mastery.reports.page import write_page


def drift(
    log: LogPath,
    /,
    *,
    q_matrix: Path | None = None,
    model: Path | None = None,
    split: str | None = None,
    year_starts: str | None = None,
    year_ends: str | None = None,
    periods: int | None = None,
    all_questions: bool = False,
    samples: int | None = None,
    sample_size: int | None = None,
    rule: Rule | None = None,
    pass_mark: float | None = None,
    light: bool = False,
    seed: int = 0,
    html: Path | None = None,
    reading: LogOptions | None = None,
    json: Json = False,
) -> None:
    """Train on each period, test on the others, and say what drifted and whether to retrain.

    Parameters
    ----------
    q_matrix
        Each question's skills. Otherwise the model's, or the log's tags, or they are learned.
    model
        A model file, which lends its Q-matrix and attempt rule.
    split
        Compare either side of this date. Otherwise the log's period column, or school years.
    year_starts
        The month and day on which a school year starts. Otherwise 09-01.
    year_ends
        Its last day. Otherwise 06-01, unless --year-starts or --split is given: then no day is
        left out.
    periods
        How many of the latest periods to compare. Otherwise 8.
    all_questions
        Keep the questions that only some periods set.
    samples
        How many samples to draw from a period that is larger than one. Otherwise 10.
    sample_size
        The assignments in a sample, or students if the log has none. Otherwise 25,000, and
        50,000 with --split.
    rule
        How attempts become responses. Otherwise average for a log with partial scores, else every.
    pass_mark
        The share of the marks that makes an attempt right, under every and first. Otherwise 1.
    light
        Be quick: one bounded sample of the latest 4 periods, with no forecast or Q-matrix drift.
    seed
        The same seed gives the same result.
    html
        Write one self-contained page, with charts.
    """
    from mastery.batch import drift_analysis

    reading = reading or LogOptions()
    if html:
        check_out("--html", html, log, q_matrix, model)
    lender = Model.load(model) if model else None
    expert = reading.read_q_matrix(q_matrix) if q_matrix else None
    rows = reading.read(log, default_course=lender.course if lender else None)
    with steps("Looking for drift") as progress:
        report = drift_analysis.drift(
            rows,
            expert,
            model=lender,
            course=reading.course,
            split=split,
            year_starts=year_starts,
            year_ends=year_ends,
            timezone=reading.timezone,
            date_order=reading.date_order,
            periods=periods,
            all_questions=all_questions,
            samples=samples,
            sample_size=sample_size,
            rule=rule,
            pass_mark=pass_mark,
            light=light,
            seed=seed,
            progress=progress,
        )
    if html:
        write_page(html, drift_page(report))
        say(f"Wrote {html}")
    if json:
        print_json(report)
    else:
        print_report(report)
