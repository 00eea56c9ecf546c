"""A course's review, as lines for a terminal and as JSON."""

import math
import shlex
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import asdict

from mastery.batch.retraining import Review
from mastery.batch.retraining.contest import Contest
from mastery.batch.retraining.flips import Flips
from mastery.cli.printable import printable

_SKILLS_NAMED = 3
_OUTCOMES = {
    "published": "published version {}",
    "held": "held for a person",
    "paused": "held for a person",
    "kept": "kept version {}",
}
_DRY_OUTCOMES = {"published": "would publish", "held": "would hold", "paused": "would hold"}


def review_fields(review: Review, version: int) -> dict[str, object]:
    """Return all but the model itself. `version` is the course's after the decision."""
    fields = asdict(review) | {"version": version}
    del fields["model"]
    return fields


def review_lines(review: Review, version: int, dry_run: bool) -> list[str]:
    """Return the decision, and under it the grounds."""
    outcomes = _OUTCOMES | _DRY_OUTCOMES if dry_run else _OUTCOMES
    outcome = outcomes.get(review.decision, review.decision).format(version)
    grounds = [f"  {line}" for line in _grounds(review, dry_run)]
    return list(map(printable, [f"{review.course}: {outcome}: {review.reason}.", *grounds]))


def contest_line(contest: Contest) -> str:
    """Describe a comparison, from the live model's figure to the candidate's."""
    live, candidate = contest.live, contest.candidate
    auc = "" if math.isnan(live.auc) else f", AUC {live.auc:.3f} -> {candidate.auc:.3f}"
    return (
        f"log loss {live.log_loss:.3f} -> {candidate.log_loss:.3f}{auc} on {live.responses:,} "
        f"new responses of {contest.students:,} held-out students"
    )


def flips_line(flips: Flips) -> str:
    """Describe the verdicts that change."""
    most = islice(flips.lost_by_skill.items(), _SKILLS_NAMED)
    where = ", ".join(f"{count:,} in {skill}" for skill, count in most)
    return (
        f"{flips.lost:,} of {flips.masteries:,} masteries lost ({flips.share_lost:.1%}"
        f"{'; ' + where if where else ''}), and {flips.gained:,} gained"
    )


def _grounds(review: Review, dry_run: bool) -> Iterator[str]:
    if review.contest:
        yield f"Candidate, fitted on {review.fitted_on}: {contest_line(review.contest)}."
    if review.flips:
        yield f"Verdicts under it: {flips_line(review.flips)}."
    if review.drift:
        yield f"Drift: {review.drift.verdict}"
    if review.decision in ("held", "paused") and not dry_run:
        yield f"To review it: mastery model held --course={shlex.quote(review.course)} --out FILE"
