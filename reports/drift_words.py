"""A drift report as sentences and tables of text, which the terminal and the page both show."""

from typing import NamedTuple

from mastery.reports.page import counted, figure, percent
from mastery.schemas.drift_report import (
    Cell,
    DriftReport,
    MixShift,
    QuestionDrift,
    SkillDrift,
    StudentModel,
)

MODELS: dict[StudentModel, str] = {
    "bkt": "BKT",
    "bkt-forgetting": "BKT with forgetting",
    "ema": "EMA",
    "nccr": "N-CCR",
    "forecast": "Forecast",
}
TO = "\N{RIGHTWARDS ARROW}"
_SKILLS_FROM = {
    "expert": "the Q-matrix given",
    "model": "the model's Q-matrix",
    "tags": "the log's tags",
    "dina": "a Q-matrix learned from all the periods together",
}


class Section(NamedTuple):
    """A finding in a sentence, and its table. The first `texts` columns are words."""

    title: str
    finding: str
    headings: list[str]
    rows: list[list[str]]
    texts: int = 1


def periods(report: DriftReport) -> Section:
    """Each period's size, and how the analysis was run."""
    how = report.protocol
    said = [f"The attempt rule is {how.rule}, and the skills are from {_SKILLS_FROM[how.domain]}."]
    if any(each.sampled for each in report.periods):
        size = "bounded size" if how.light else counted(how.sample_size, how.unit)
        said.append(f"A large period is scored on {counted(how.samples, 'sample')} of {size}.")
    if not how.common_questions:
        said.append("Questions count even if only some periods set them.")
    if reasons := [f"{count:,} {why}" for why, count in report.left_out.items()]:
        said.append(f"Submissions left out: {'; '.join(reasons)}.")
    headings = ["Period", "Students", "Submissions", "Students scored", "Responses scored", "Right"]
    rows = [
        [
            each.name,
            *map(counted, (each.students, each.submissions)),
            *map(counted, (each.scored_students, each.scored_responses)),
            percent(each.share_right),
        ]
        for each in report.periods
    ]
    return Section("Periods", " ".join(said), headings, rows)


def interval(cell: Cell) -> str:
    """A cell's 95% interval."""
    return "" if cell.auc is None else f"{figure(cell.low)}\N{EN DASH}{figure(cell.high)}"


def losses(report: DriftReport) -> Section:
    """The test of each pair of periods."""
    finding = (
        "What BKT loses when it is trained on the other period, as a mean of both directions. The "
        "test is on the rise in log loss, and allows for the number of pairs."
    )
    rows = [
        [
            f"{pair.earlier} and {pair.later}",
            "yes" if pair.drifted else "no",
            figure(pair.auc_loss["bkt"]),
            figure(pair.log_loss_rise),
            "<0.001" if pair.p_value < 0.001 else figure(pair.p_value),
        ]
        for pair in report.pairs
    ]
    headings = ["Periods", "Drifted", "AUC lost", "Log loss rise", "p"]
    return Section("Which periods drifted apart", finding, headings, rows, 2)


def most_auc_lost(report: DriftReport) -> str:
    """The most that BKT loses in any pair of periods."""
    lost = (pair.auc_loss["bkt"] for pair in report.pairs)
    return figure(max((each for each in lost if each is not None), default=None))


def other_losses(report: DriftReport) -> Section:
    """The AUC that the other student models lose."""
    models = report.models[1:]
    rows = [
        [f"{pair.earlier} and {pair.later}", *(figure(pair.auc_loss[name]) for name in models)]
        for pair in report.pairs
    ]
    headings = ["Periods", *(MODELS[name] for name in models)]
    return Section("AUC lost by the other student models", "", headings, rows)


def skills(report: DriftReport) -> Section:
    """The skills that drifted, and their parameters before and after."""
    rows, learned = [], report.protocol.domain == "dina"
    for each in report.skills:
        both = compared(report, each)
        moves = [
            f"{name} " + f" {TO} ".join(figure(each.parameters[name][n], 2) for n in both)
            for name in each.changed
        ]
        rows.append(
            [
                f"{each.skill} ({', '.join(each.questions)})" if learned else each.skill,
                f"{each.earlier} {TO} {each.later}",
                ", ".join(moves),
                f" {TO} ".join(percent(each.share_right[n]) for n in both),
            ]
        )
    finding = _so_many(len(rows), report.skills_tested, "skill")
    if learned and rows:
        finding += " A learned skill is shown with its most answered questions."
    return Section("Skills", finding, ["Skill", "Periods", "What moved", "Right"], rows, 3)


def questions(report: DriftReport) -> Section:
    """The questions that got harder or easier."""
    rows = [
        [
            each.question,
            f"{each.earlier} {TO} {each.later}",
            "harder" if each.change < 0 else "easier",
            f" {TO} ".join(percent(each.share_right[n]) for n in compared(report, each)),
        ]
        for each in report.questions
    ]
    finding = _so_many(len(rows), report.questions_tested, "question")
    headings = ["Question", "Periods", "Got", "First response right"]
    return Section("Questions", finding, headings, rows, 3)


def mix(report: DriftReport) -> Section:
    """How the questions that students met moved."""
    finding = (
        "The share of the work that went to other questions, beside what dealing the same students "
        "into two groups at random would move."
    )
    rows = [
        [
            f"{each.earlier} {TO} {each.later}",
            "yes" if each.changed else "no",
            *(percent(share, 1) for share in (each.moved, each.by_chance, each.new, each.retired)),
        ]
        for each in report.mix
    ]
    headings = ["Periods", "Changed", "Moved", "By chance", "New questions", "Retired questions"]
    return Section("The mix of questions", finding, headings, rows, 2)


def movers(shift: MixShift) -> list[list[str]]:
    """The questions that most gained or lost students, with the share who met them."""
    return [
        [question, percent(before), percent(after)]
        for question, (before, after) in (shift.rose | shift.fell).items()
    ]


def q_matrix(report: DriftReport) -> Section:
    """How far the learned Q-matrices differ."""
    finding = (
        "The share of cells in which Q-matrices learned in two periods differ, once their skills "
        "are matched, beside the same for two refits of one period."
    )
    if not report.q_matrix:
        finding = (
            "The light analysis learns no Q-matrices."
            if report.protocol.light
            else "No two periods in a row have enough answers to learn a Q-matrix twice from each."
        )
    rows = [
        [
            f"{each.earlier} {TO} {each.later}",
            "yes" if each.changed else "no",
            *(percent(share, 1) for share in (each.between, each.within)),
            *map(counted, (each.skills, each.questions)),
        ]
        for each in report.q_matrix
    ]
    headings = ["Periods", "Changed", "Between periods", "Between refits", "Skills", "Questions"]
    return Section("The learned Q-matrix", finding, headings, rows, 2)


def means(report: DriftReport, model: StudentModel) -> tuple[list[str], list[str]]:
    """Each period's mean AUC as the one trained on, and as the one tested on."""
    own = [each for each in report.averages if each.model == model]
    return [figure(a.as_training) for a in own], [figure(a.as_testing) for a in own]


def compared(report: DriftReport, moved: SkillDrift | QuestionDrift) -> tuple[int, int]:
    """The places, in a list by period, of the two periods between which something moved."""
    names = [each.name for each in report.periods]
    return names.index(moved.earlier), names.index(moved.later)


def _so_many(changed: int, tested: int, noun: str) -> str:
    if not tested:
        return f"No {noun} had enough students in two periods to be tested."
    return f"Of {counted(tested, noun)} with enough students to test, {changed or 'none'} changed."
