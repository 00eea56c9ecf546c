"""The answer in plain words: has the model drifted, and when should it be retrained?"""

from mastery.reports.page import counted, figure
from mastery.schemas.drift_report import DriftReport, Pair

# Below this, a loss as large as the paper's is often missed.
_STUDENTS_TO_BE_SURE = 200
_NAMED = 5
_SHOWS_AS_ZERO = 0.0005


def verdict(report: DriftReport) -> str:
    """Say what to do, and then why."""
    return " ".join([*_decision(report), *_causes(report), *_cautions(report)])


def _decision(report: DriftReport) -> list[str]:
    names = [period.name for period in report.periods]
    drifted = [pair for pair in report.pairs if pair.drifted]
    unit = "year" if report.protocol.periods_by == "year" else "period"
    if not drifted:
        worst = max(report.pairs, key=lambda pair: pair.auc_loss["bkt"] or 0)
        loss = max(worst.auc_loss["bkt"] or 0, 0)
        cost = "loses no AUC"
        if loss >= _SHOWS_AS_ZERO:
            cost = (
                f"loses at most {figure(loss)} AUC, which is within chance or too small to matter"
            )
        return [
            "No drift found, so nothing here calls for retraining.",
            f"A model from another {unit} {cost}.",
        ]
    in_a_row = [p for p in drifted if names.index(p.later) - names.index(p.earlier) == 1]
    if report.retrain:
        said = [f"Drift found: retrain on the data of {_of(names[-1])}.", _cost(in_a_row[-1])]
    else:
        stale = [pair for pair in drifted if pair.later == names[-1]]
        advice = (
            f"retrain a model that dates from {_of(stale[-1].earlier)} or before"
            if stale
            else f"but no earlier model clearly fails on {_of(names[-1])}"
        )
        said = [f"Drift found{':' if stale else ','} {advice}.", _cost((stale or drifted)[-1])]
    if len(names) > 2 and 2 * len(in_a_row) > len(names) - 1:
        said.append(f"Most {unit}s differ from the one before, so plan to retrain every {unit}.")
    elif len(names) > 2 and in_a_row:
        starts = " and ".join(pair.later for pair in in_a_row)
        said.append(f"The change came with {starts}.")
    elif len(names) > 2:
        said.append(f"No {unit} clearly differs from the one just before it.")
    return said


def _of(name: str) -> str:
    return f"the time {name}" if name.startswith(("before ", "from ")) else name


def _cost(pair: Pair) -> str:
    loss = pair.auc_loss["bkt"] or 0
    both = f"Between {_of(pair.earlier)} and {_of(pair.later)}, BKT trained on the other one"
    if loss < _SHOWS_AS_ZERO:
        return f"{both} ranks as well, but its log loss rises by {figure(pair.log_loss_rise)}."
    return (
        f"{both} loses {figure(loss)} AUC, and its log loss rises by {figure(pair.log_loss_rise)}."
    )


def _causes(report: DriftReport) -> list[str]:
    said = []
    if skills := [each.skill for each in report.skills]:
        more = f" and {len(skills) - _NAMED:,} more" * (len(skills) > _NAMED)
        of_all = f"{len(skills):,} of {counted(report.skills_tested, 'skill')}"
        said.append(f"{of_all} changed: {', '.join(skills[:_NAMED])}{more}.")
    harder = sum(each.change < 0 for each in report.questions)
    moves = [(harder, "harder"), (len(report.questions) - harder, "easier")]
    if words := [f"{counted(count, 'question')} got {way}" for count, way in moves if count]:
        said.append(f"{' and '.join(words)}.")
    if any(each.changed for each in report.mix):
        said.append("The mix of questions moved.")
    if any(each.changed for each in report.q_matrix):
        said.append("The learned Q-matrix moved more than refitting explains, so review it.")
    return said


def _cautions(report: DriftReport) -> list[str]:
    smallest = min(report.periods, key=lambda period: period.scored_students)
    if report.retrain or smallest.scored_students >= _STUDENTS_TO_BE_SURE:
        return []
    return [
        f"With only {smallest.scored_students} students in {_of(smallest.name)}, "
        "a loss could have been missed."
    ]
