"""Each period's students, the samples drawn from them, and their folds."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.batch.drift_analysis.periods import NO_PERIOD, Periods, TooFewPeriodsError, corrected
from mastery.batch.evaluation.folds import FOLDS, shuffled_students
from mastery.batch.training.responses import is_graded, untagged
from mastery.models.model import Model
from mastery.models.replay import replay
from mastery.schemas.decoding import shown

FEWEST_STUDENTS = 20

Numbers = NDArray[np.intp]
Mask = NDArray[np.bool_]

_ADVICE = {
    "year": "give a date with --split, other years with --year-starts, or a period column",
    "period": "to divide the log by date instead, give --split or --year-starts",
    "split": "choose a date with students on both sides of it",
}


class Sampling(NamedTuple):
    """A sample takes whole students until it has `size` assignments, or `most_rows` rows.

    The paper draws single assignments. That would thin out the histories of a large period and not
    those of a small one, and so look like a change in how fast students learn.
    """

    samples: int
    size: int
    most_rows: float
    most_periods: int
    seed: int


class Cohort(NamedTuple):
    """A period's size, and its samples as lists of students. If not `sampled`, each is everyone."""

    name: str
    students: int
    submissions: int
    sampled: bool
    samples: list[Numbers]


@dataclass(frozen=True)
class Study:
    """The rows in use, with each one's period and student. An erasure has neither.

    Students go by number, and keep one fold in every period: one who stays on for a second year is
    never scored by a model that was fitted on their first.
    """

    log: pd.DataFrame
    period: Numbers
    student: Numbers
    fold: Numbers
    cohorts: list[Cohort]
    left_out: Counter[str]

    @property
    def names(self) -> list[str]:
        return [cohort.name for cohort in self.cohorts]

    def rows(self, period: int, sample: int | None = None) -> Mask:
        """Mark a period's rows, or those of one of its samples."""
        rows: Mask = self.period == period
        if sample is None:
            return rows
        return rows & np.isin(self.student, self.cohorts[period].samples[sample], kind="table")

    def part(self, rows: Mask) -> Self:
        """Keep these rows, and every erasure."""
        kept = rows | (self.period == NO_PERIOD)
        if kept.all():
            return self
        log = self.log[kept].reset_index(drop=True)
        return replace(self, log=log, period=self.period[kept], student=self.student[kept])

    def untagged(self) -> Self:
        """Drop the tags, once a Q-matrix holds what they say."""
        return replace(self, log=untagged(self.log))

    def responses(self, period: int, model: Model) -> pd.DataFrame:
        """Return a period's responses, with each student's `number`."""
        part = self.part(self.rows(period))
        responses = replay(part.log, model)
        number = part.student[responses["row"]]
        return responses[["student", "question", "correct"]].assign(number=number)


def enrol(log: pd.DataFrame, periods: Periods, sampling: Sampling) -> Study:
    """Choose the periods that can be compared, and draw their samples."""
    codes, places = shuffled_students(log["student"], seed=sampling.seed)
    student = np.append(places, -1)[codes]
    submission = log["type"].isna().to_numpy()
    counted = submission & ~log["void"].to_numpy() & ~_replaced(log)
    left_out = Counter(
        {why: int((counted & (periods.codes == n)).sum()) for n, why in periods.reasons.items()}
    )
    present = counted & is_graded(log).to_numpy() & (periods.codes >= 0) & ~_erased(log, codes)
    rows_of = pd.Series(np.flatnonzero(present)).groupby(periods.codes[present])
    assignment = pd.factorize(log["assignment"])[0] + 1

    cohorts: dict[int, Cohort] = {}
    sizes = {}
    for _, group in reversed(list(rows_of)):
        rows = group.to_numpy()
        code = int(periods.codes[rows[0]])
        name = periods.names[code]
        sizes[name] = len(pd.unique(student[rows]))
        if sizes[name] < FEWEST_STUDENTS:
            left_out[f"in periods with under {FEWEST_STUDENTS} students"] += len(rows)
        elif len(cohorts) == sampling.most_periods:
            left_out[f"before the latest {sampling.most_periods} periods"] += len(rows)
        else:
            cohorts[code] = _draw(name, student[rows], assignment[rows], sampling, len(cohorts))
    if len(cohorts) < 2:
        raise TooFewPeriodsError(_too_few(periods, dict(reversed(sizes.items())), +left_out))
    cohorts = dict(sorted(cohorts.items()))

    period = np.full(len(log), NO_PERIOD, np.int8)
    # Folds are dealt out within the smallest period that a student is in, so that it has all five.
    home = np.full(len(places), len(places) + 1)
    for number, (code, cohort) in enumerate(cohorts.items()):
        drawn = np.unique(np.concatenate(cohort.samples))
        period[submission & (periods.codes == code) & np.isin(student, drawn)] = number
        home[drawn] = np.minimum(home[drawn], len(drawn) + number)
    fold = np.argsort(np.argsort(home, kind="stable")) % FOLDS
    kept = (period != NO_PERIOD) | ~submission
    used = log if kept.all() else log[kept].reset_index(drop=True)
    numbers = period[kept].astype(np.intp)
    return Study(used, numbers, student[kept], fold, list(cohorts.values()), +left_out)


def _replaced(log: pd.DataFrame) -> Mask:
    """Mark the rows that a regrade or a void has taken the place of, so that sizes are true."""
    rows = corrected(log).sort_values(["revision", "void"], ascending=False, kind="stable")
    replaced = np.zeros(len(log), np.bool_)
    replaced[rows.index] = rows.duplicated(["student", "event_id"])
    return replaced


def _erased(log: pd.DataFrame, student: Numbers) -> Mask:
    """Ask the tracker which rows outlive the erasures, by one row for each stretch of a student."""
    erasure = log["type"].notna().to_numpy()
    if not erasure.any():
        return erasure
    stretch, _ = pd.factorize(np.cumsum(erasure) * (student.max() + 2) + student + 1)
    asked = np.flatnonzero(erasure | ~pd.Series(stretch).duplicated().to_numpy())
    probes = log.iloc[asked].reset_index(drop=True)
    probes = probes.assign(question="any", assisted=True, void=False, event_id=asked.astype(str))
    alive = stretch[asked[replay(probes, Model())["row"]]]
    return ~np.isin(stretch, alive)


def _draw(
    name: str, student: Numbers, assignment: Numbers, sampling: Sampling, stream: int
) -> Cohort:
    width = int(assignment.max()) + 1
    units = np.bincount(pd.unique(student * width + assignment) // width)
    rows = np.bincount(student)
    everyone = np.flatnonzero(rows)
    random = np.random.default_rng([sampling.seed, stream])
    samples = []
    for _ in range(sampling.samples):
        order = random.permutation(everyone)
        room = (units[order].cumsum() <= sampling.size) & (
            rows[order].cumsum() <= sampling.most_rows
        )
        samples.append(order[: max(int(room.sum()), FEWEST_STUDENTS)])
    sampled = any(len(sample) < len(everyone) for sample in samples)
    return Cohort(name, len(everyone), len(student), sampled, samples)


def _too_few(periods: Periods, sizes: dict[str, int], left_out: Counter[str]) -> str:
    largest = sorted(sizes, key=lambda name: -sizes[name])[:4]
    found = [f"{shown(name)} has {size:,}" for name, size in sizes.items() if name in largest]
    if periods.by == "split":
        found = [f"{shown(name)} has {sizes.get(name, 0):,}" for name in periods.names]
    elif len(sizes) == 1:
        found = [f"the log has only one, {shown(largest[0])}, with {sizes[largest[0]]:,}"]
    outside = [f"{left_out[why]:,} submissions {why}" for why in periods.reasons.values()]
    outside = [text for text in outside if not text.startswith("0 ")]
    return (
        f"drift needs two periods with at least {FEWEST_STUDENTS} students each, but "
        + (" and ".join(found) or "the log has no graded submission in any")
        + (f" (left out: {', '.join(outside)})" if outside else "")
        + f": {_ADVICE[periods.by]}"
    )
