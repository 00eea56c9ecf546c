"""A model, described for a person or a program."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import to_builtins
from rich import box
from rich.table import Table

from mastery.cli.output import results
from mastery.cli.printable import printable
from mastery.models.model import Model, Policy
from mastery.models.training_record import FixedValue, HeldOut, Training
from mastery.reports.page import counted, figure
from mastery.schemas.mastery_event import GENERAL_SKILL

_PARAMETERS = ("prior", "learn", "guess", "slip", "forget")
_SOURCES = {
    "expert": "as given",
    "tags": "from the log's tags",
    "als-expert": "as given, and refined by ALS",
}
_FORECASTS = {
    "network": "a regression on each student's history, corrected by a small network",
    "regression": "a regression on each student's history",
    None: "BKT's own",
}
_FLAGS = {
    "thin": "too few students, or too few right or wrong responses, to trust the fit",
    "unconverged": "EM was still moving when it stopped",
    "bounded": "moved inside the bounds, so that its verdicts make sense",
    "kept": "absent from this log, so it has the previous model's parameters",
    "pooled": "fitted on all questions together, to serve those that the model has not seen",
}


def summary(model: Model) -> dict[str, Any]:
    """Return the model without its long lists of questions."""
    training = to_builtins(model.training)
    evidence = training.pop("skills") if training else {}
    sizes = Counter(name for skills in model.q_matrix.values() for name in skills)
    skills = {
        name: {key: getattr(skill, key) for key in _PARAMETERS}
        | {"questions": sizes[name], "questions_with_own_rates": len(skill.by_question)}
        | {"flags": []}
        | evidence.get(name, {})
        for name, skill in model.skills.items()
    }
    return {
        "course": model.course,
        "policy": to_builtins(model.policy),
        "questions": len(model.q_matrix),
        "skills": skills,
        "training": training,
    }


def print_summary(model: Model, *, most_rows: int | None = None) -> None:
    """Print what the model is, how it scored, and its skills."""
    for line in _facts(model):
        _line(line)
    training = model.training
    if training and training.held_out:
        _print_held_out(training, training.held_out)
    elif training:
        _line("\nThe log has too few students to hold any out, so the model was not scored.")
    skills = list(summary(model)["skills"].items())
    _print_skills(skills[:most_rows])
    if most_rows and len(skills) > most_rows:
        _line(f"`mastery model show` lists {counted(len(skills) - most_rows, 'more skill')}.")
    flags = Counter(flag for _, skill in skills for flag in skill["flags"])
    for flag, count in flags.items():
        _line(f"{flag} ({count}): {_FLAGS[flag]}")
    if training:
        _print_domain(training, most_rows)


def _facts(model: Model) -> Iterator[str]:
    training, policy = model.training, model.policy
    course = f"Course: {printable(model.course)}"
    yield course + (
        f", trained on {counted(training.responses, 'response')} "
        f"by {counted(training.students, 'student')}"
        if training
        else ""
    )
    yield f"Attempt rule: {policy.rule} ({_rule(policy)})"
    yield (
        "Mastery: "
        + {
            "bkt": f"BKT at {policy.mastery_at}",
            "ema": f"EMA at {policy.mastery_at}, with λ = {policy.ema_weight}",
            "nccr": f"{policy.nccr_streak} right responses in a row",
        }[policy.verdict]
    )
    names = {name for skills in model.q_matrix.values() for name in skills} - {GENERAL_SKILL}
    unplaced = sum(skills == (GENERAL_SKILL,) for skills in model.q_matrix.values())
    placed = counted(len(model.q_matrix) - unplaced, "question")
    line = f"Q-matrix: {placed} on {counted(len(names), 'skill')}"
    if training:
        line += ", " + _SOURCES.get(training.domain, f"learned by {printable(training.domain)}")
    yield line + (f"; {unplaced:,} more count toward {GENERAL_SKILL}" if unplaced else "")
    if training and training.bic:
        best = min(training.bic, key=training.bic.__getitem__)
        yield f"Number of skills: BIC favours {best}, of {min(training.bic)} to {max(training.bic)}"
    if training:
        chosen = training.held_out and len(training.held_out.variants) > 1
        how = ", the simplest that no other clearly beat" if chosen else ""
        fitter = ", fitted by pyBKT" if training.fitter == "pybkt" else ""
        yield f"BKT variant: {printable(training.variant)}{how}{fitter}"
    if training and training.options.fixed:
        yield "Held still: " + ", ".join(map(_fixed, training.options.fixed))
    yield f"Forecast: {_FORECASTS[model.forecast.kind if model.forecast else None]}"


def _fixed(held: FixedValue) -> str:
    skill = "" if held.skill is None else f"{held.skill}:"
    return printable(f"{skill}{held.parameter}={held.value:g}")


def _rule(policy: Policy) -> str:
    if policy.rule == "average":
        return "right if the mean score on a question is full marks or above the class's median"
    which = "each attempt" if policy.rule == "every" else "the first attempt at a question"
    return f"{which} is a response, right from {policy.pass_mark * 100:g}% of the marks"


def _print_held_out(training: Training, held_out: HeldOut) -> None:
    students = counted(held_out.students, "held-out student")
    _line(f"\nOn {students} ({counted(held_out.responses, 'response')}):")
    baselines = {f"baseline: {name}": figures for name, figures in held_out.baselines.items()}
    forecast = {"the forecast (expected)": held_out.forecast}
    # The names come last, since the longest would not fit in a column.
    _line("    AUC  log loss   RMSE  calibration")
    for name, of in (forecast | held_out.variants | baselines).items():
        mark = "*" if name == training.variant else " "
        _line(
            f"{mark} {figure(of.auc):>5}  {of.log_loss:8.3f}  {of.rmse:5.3f}  "
            f"{of.calibration_error:11.3f}  {printable(name)}"
        )
    if not held_out.beats_single_skill:
        which = "These" if training.domain in _SOURCES else "The learned"
        _line(f"{which} skills predict no better than a single skill for the whole course.")


def _print_skills(skills: list[tuple[str, dict[str, Any]]]) -> None:
    rows = (
        (
            name,
            f"{skill['questions']:,}",
            f"{skill['responses']:,}" if "responses" in skill else "-",
            *(figure(skill[key]) for key in _PARAMETERS),
            " ".join(skill["flags"]),
        )
        for name, skill in skills
    )
    _line("")
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("skill", overflow="fold")
    for heading in ("questions", "responses", *_PARAMETERS):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("flags", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    results.print(table)


def _print_domain(training: Training, most_rows: int | None) -> None:
    typical = [
        f"{name}: {', '.join(evidence.typical_questions)}"
        for name, evidence in training.skills.items()
        if evidence.typical_questions
    ]
    changes = [
        f"{change.question}: "
        + ", ".join([*(f"+{s}" for s in change.added), *(f"-{s}" for s in change.removed)])
        for change in training.changes
    ]
    for title, lines in (("Typical questions", typical), ("Changes to the Q-matrix", changes)):
        if lines:
            _line(f"\n{title}:")
        for line in lines[:most_rows]:
            _line(f"  {printable(line)}")
        if most_rows and len(lines) > most_rows:
            _line(f"  `mastery model show` lists the other {len(lines) - most_rows:,}.")


def _line(text: str) -> None:
    results.print(text, soft_wrap=True)
