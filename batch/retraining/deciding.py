"""One course's review: fit candidates, judge them, and say what should become of the best."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import pandas as pd
from msgspec import Struct
from msgspec.structs import replace

from mastery.batch.drift_analysis import TooFewPeriodsError, drift
from mastery.batch.retraining.census import covers_the_course, hold_out, take_census, within
from mastery.batch.retraining.contest import Contest, contest
from mastery.batch.retraining.flips import Flips, count_flips
from mastery.batch.retraining.stored_course import StoredCourse
from mastery.batch.training import train
from mastery.batch.training.extent import extent_of
from mastery.models.model import Model
from mastery.schemas.drift_report import DriftReport
from mastery.schemas.retraining_status import Decision

FEWEST_NEW_SUBMISSIONS = 1000
FEWEST_ACTIVE_STUDENTS = 15
MOST_LOST = 0.05
# A larger course is sampled by student, which bounds the job's memory.
MOST_FITTED_SUBMISSIONS = 3_000_000
_MOST_ANALYSED_SUBMISSIONS = 1_500_000
# A second candidate is not worth fitting if it would leave out less than this.
_LEAST_LEFT_OUT = 0.1

Basis = Literal["all students", "recent students"]
Progress = Callable[[str], None]


class Standing(NamedTuple):
    """A course's live model, whether a rollback put it there, and any that waits for a person."""

    live: Model
    version: int = 0
    rolled_back: bool = False
    held: Model | None = None


class Review(Struct, frozen=True, kw_only=True):
    """A decision and its grounds. There is a `model` only if it is to be published or held."""

    course: str
    decision: Decision
    reason: str
    new_submissions: int | None = None
    fitted_on: Basis | None = None
    contest: Contest | None = None
    flips: Flips | None = None
    drift: DriftReport | None = None
    model: Model | None = None


def review(
    stored: StoredCourse,
    standing: Standing,
    *,
    fewest_new: int = FEWEST_NEW_SUBMISSIONS,
    progress: Progress = lambda _: None,
) -> Review:
    """Decide on a course. The candidate has the live model's policy, whatever the data says."""
    live = standing.live
    census = take_census(stored, live)
    new = int(census["new"].sum())
    result = Review(course=live.course, decision="skipped", reason="", new_submissions=new)
    if shortage := _shortage(census, fewest_new):
        return replace(result, reason=shortage)
    if standing.held and _shortage(take_census(stored, standing.held), fewest_new):
        reason = "a model is held already, and little has come since"
        return replace(result, decision="paused" if standing.rolled_back else "held", reason=reason)

    # Each version holds other students out, and a repeated run the same ones.
    split = hold_out(census, seed=standing.version)
    held_out, entries = stored.log(split.held_out.index), []
    for basis, students in _bases(stored, split.fitted):
        progress(f"fitting a candidate on {basis}")
        sample = within(students, MOST_FITTED_SUBMISSIONS).index
        model = train(stored.log(sample), course=live.course, previous=live)
        if judged := contest(held_out, live, model):
            entries.append((judged, basis, model))
    if not entries:
        return replace(result, reason="too few of the new submissions are graded first attempts")
    judged, basis, model = max(entries, key=lambda entry: (entry[0].better, entry[0].gain))

    progress("counting the verdicts that would flip")
    flips = count_flips(stored.parts(), live, model)
    progress("analysing drift")
    analysis = _analyse(stored, census, model)
    decision, reason = _decide(judged, flips, standing)
    return replace(
        result,
        decision=decision,
        reason=reason,
        fitted_on=basis,
        contest=judged,
        flips=flips,
        drift=analysis,
        model=_recorded(model, stored, analysis) if judged.better else None,
    )


def _shortage(census: pd.DataFrame, fewest_new: int) -> str | None:
    new, active = int(census["new"].sum()), int((census["new"] > 0).sum())
    if new >= fewest_new and active >= FEWEST_ACTIVE_STUDENTS:
        return None
    return (
        f"{new:,} new submissions by {active:,} students; "
        f"it takes {fewest_new:,} by {FEWEST_ACTIVE_STUDENTS}"
    )


def _bases(stored: StoredCourse, fitted: pd.DataFrame) -> Iterator[tuple[Basis, pd.DataFrame]]:
    """After a change, years of earlier students would drown out those who are here now."""
    yield "all students", fitted
    recent = fitted[fitted["new"] > 0]
    left_out = 1 - recent["submissions"].sum() / fitted["submissions"].sum()
    if left_out >= _LEAST_LEFT_OUT and covers_the_course(stored, recent):
        yield "recent students", recent


def _analyse(stored: StoredCourse, census: pd.DataFrame, model: Model) -> DriftReport | None:
    sample = within(census.sample(frac=1, random_state=0), _MOST_ANALYSED_SUBMISSIONS)
    try:
        return drift(stored.log(sample.index), model=model, light=True)
    except TooFewPeriodsError:
        return None


def _decide(judged: Contest, flips: Flips, standing: Standing) -> tuple[Decision, str]:
    if not judged.better:
        return "kept", "the candidate is not clearly better than the live model"
    if standing.rolled_back:
        return "paused", "the candidate is better, but a rollback has paused automatic publishing"
    if flips.share_lost > MOST_LOST:
        return "held", (
            f"the candidate is better, but would take away {flips.share_lost:.1%} of masteries, "
            f"which is over {MOST_LOST:.0%}"
        )
    return "published", "the candidate is better than the live model"


def _recorded(model: Model, stored: StoredCourse, analysis: DriftReport | None) -> Model:
    """What chose a model is no longer new to it, so its extent takes in the held-out students."""
    extent = extent_of(stored.parts())
    training = model.training and replace(model.training, extent=extent, drift=analysis)
    return replace(model, training=training)
