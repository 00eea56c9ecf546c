"""From the scores of each period's model on each period, to the tables and the test of drift."""

import math
from itertools import combinations

from mastery.batch.drift_analysis.crossing import Crossing, Place
from mastery.batch.drift_analysis.estimates import Estimate
from mastery.schemas.drift_report import Average, Cell, Pair, StudentModel

FALSE_ALARMS = 0.05
# However sure, a loss below both of these is no reason to retrain.
LEAST_AUC_LOSS, LEAST_LOG_LOSS_RISE = 0.005, 0.01
# The students who were scored give only half of a loss's variance when nothing has drifted. The
# other half comes from those whom the two models were fitted on.
_WIDENING = math.sqrt(2)
_DIGITS = 6


def rounded(value: float) -> float | None:
    """A figure as the report holds it."""
    return None if math.isnan(value) else round(float(value), _DIGITS)


def cells(crossing: Crossing, names: list[str]) -> list[Cell]:
    """List the tables by model, then by the period trained on, then by the period tested on."""
    table = []
    for place, auc in crossing.auc.items():
        margin = auc.margin(crossing.students[place.tested_on])
        table.append(
            Cell(
                model=place.model,
                trained_on=names[place.trained_on],
                tested_on=names[place.tested_on],
                auc=rounded(auc.value),
                low=rounded(max(auc.value - margin, 0)),
                high=rounded(min(auc.value + margin, 1)),
                log_loss=round(crossing.log_loss[place].value, _DIGITS),
            )
        )
    return table


def averages(crossing: Crossing, names: list[str]) -> list[Average]:
    """The paper's means by training year and by testing year, which leave the own year out."""

    def mean(places: list[Place]) -> float | None:
        return rounded(sum(crossing.auc[place].value for place in places) / len(places))

    return [
        Average(
            model=model,
            period=name,
            as_training=mean([Place(model, own, n) for n in range(len(names)) if n != own]),
            as_testing=mean([Place(model, n, own) for n in range(len(names)) if n != own]),
        )
        for model in _models(crossing)
        for own, name in enumerate(names)
    ]


def pairs(crossing: Crossing, names: list[str]) -> list[Pair]:
    """Test each pair of periods for a rise in BKT's log loss."""
    found, tests = [], math.comb(len(names), 2)
    for one, other in combinations(range(len(names)), 2):
        rise = _excess(crossing.log_loss, "bkt", one, other)
        students = min(crossing.students[one], crossing.students[other])
        chance = min(rise.chance(students, _WIDENING) * tests, 1)
        lost = {name: -_excess(crossing.auc, name, one, other).value for name in _models(crossing)}
        large = lost["bkt"] >= LEAST_AUC_LOSS or rise.value >= LEAST_LOG_LOSS_RISE
        found.append(
            Pair(
                earlier=names[one],
                later=names[other],
                auc_loss={name: rounded(loss) for name, loss in lost.items()},
                log_loss_rise=round(rise.value, _DIGITS),
                p_value=float(f"{chance:.3g}"),
                drifted=chance < FALSE_ALARMS and large,
            )
        )
    return found


def _excess(scores: dict[Place, Estimate], model: StudentModel, one: int, other: int) -> Estimate:
    """The other period's model less the own, averaged over both directions.

    In one direction alone the larger period's model wins, whether or not anything has changed.
    """
    there = scores[Place(model, one, other)].plus(scores[Place(model, other, other)], -1)
    back = scores[Place(model, other, one)].plus(scores[Place(model, one, one)], -1)
    return Estimate((there.value + back.value) / 2, (there.pulls + back.pulls) / 2)


def _models(crossing: Crossing) -> list[StudentModel]:
    return list(dict.fromkeys(place.model for place in crossing.auc))
