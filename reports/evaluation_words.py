"""How the results of `evaluate` and `compare` are put, on the page and in the terminal alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from mastery.reports.page import counted, figure

# A report or a part of one, as its JSON has it.
Plain = Mapping[str, Any]

MODELS = {
    "expected": "expected",
    "bkt": "BKT",
    "ema": "EMA",
    "nccr": "N-CCR",
    "random": "random",
    "majority": "majority",
    "bkt-1": "BKT-1",
}
SCORES = {"rmse": "RMSE", "auc": "AUC", "log_loss": "Log loss", "calibration_error": "Calibration"}
SETTINGS = {"ema": "λ", "nccr": "N"}

NO_FORECAST = (
    "These are not forecasts: each state has already seen the answer that it is scored against. "
    "Use them only to compare with work that scores this way."
)


def scope(report: Plain) -> str:
    """Say what was scored."""
    return (
        f"{counted(report['responses'], 'response')} by {counted(report['students'], 'student')} "
        f"to {counted(report['questions'], 'question')}, under the attempt rule {report['rule']}."
    )


def verdict(report: Plain) -> str:
    """Say how the best forecast stands against the best baseline."""
    best = lowest(report["results"])
    found = f"Lowest RMSE: {name(best)}, {figure(best['scores']['rmse'])}."
    if not report["baselines"]:
        return f"{found} The baselines need at least {report['folds']} students."
    rival = lowest(report["baselines"])
    lead = round(rival["scores"]["rmse"], 3) - round(best["scores"]["rmse"], 3)
    how = "It beats" if lead > 0 else "It does not beat"
    return f"{found} {how} the best baseline, {name(rival)}, at {figure(rival['scores']['rmse'])}."


def lowest(results: Sequence[Plain]) -> Plain:
    """The result with the lowest RMSE."""
    return min(results, key=lambda result: result["scores"]["rmse"])


def name(result: Plain) -> str:
    """Name a forecast: BKT, or BKT on dina."""
    return MODELS[result["model"]] + (f" on {result['domain']}" if result["domain"] else "")


def choices(result: Plain) -> str:
    """Give a result's k and its λ or N, as a range where the folds chose differently."""
    parts = {"k": result["k"], SETTINGS.get(result["model"]): result["settings"]}
    return ", ".join(
        f"{letter}={min(values):g}" + f"\N{EN DASH}{max(values):g}" * (len(set(values)) > 1)
        for letter, values in parts.items()
        if values
    )


def leaders(report: Plain) -> list[Plain]:
    """The results to follow by skill: each student model's best, and the best baseline."""
    results = report["results"]
    models = dict.fromkeys(result["model"] for result in results)
    best = [lowest([each for each in results if each["model"] == model]) for model in models]
    return best + ([lowest(report["baselines"])] if report["baselines"] else [])
