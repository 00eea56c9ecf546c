"""Mastery computed the plain, slow way. It shares no logic with the tracker."""

from collections import defaultdict
from statistics import mean

import pytest
from msgspec.structs import replace

from mastery.models import Skill
from mastery.schemas import Deleted
from mastery.schemas.mastery_event import STATE_FIELDS


def reference_mastery(submissions, model):
    """Return the state of each (course, student, skill). Ties in time keep the list's order."""
    versions = defaultdict(list)
    for submission in submissions:
        versions[submission.course, submission.student, submission.event_id].append(submission)
    histories = defaultdict(list)
    for (course, student, _), revisions in versions.items():
        final = max(revisions, key=lambda s: (s.revision, s.void))
        if not final.void:
            original = min((s for s in revisions if not s.void), key=lambda s: s.revision)
            kept = original.skills if original.question == final.question else ()
            final = replace(final, skills=final.skills or kept, group=final.group or original.group)
            histories[course, student].append((original.timestamp, final))
    states = {}
    for owner, history in histories.items():
        history.sort(key=lambda entry: entry[0])
        groups = [submission.group for _, submission in history if submission.group]
        for time, submission, right in responses(history, model):
            question = submission.question
            for name in model.q_matrix.get(question) or submission.skills or ["(general)"]:
                skill = model.skills.get(name, Skill())
                state = states.setdefault((*owner, name), first_state(skill, groups))
                learn(state, right, time, skill.rates(question), model.policy)
    return states


def score_of(submission):
    if submission.tests_total and submission.tests_passed is not None:
        return submission.tests_passed / submission.tests_total
    return submission.score


def responses(history, model):
    graded = [
        (time, s)
        for time, s in history
        if s.assisted or s.correct is not None or score_of(s) is not None
    ]
    for time, submission in graded:
        attempts = [s for _, s in graded if s.question == submission.question]
        if model.policy.rule != "every" and attempts[0] is not submission:
            continue
        if model.policy.rule == "average":
            shares = [s.correct if score_of(s) is None else score_of(s) for s in attempts]
            share = mean(
                0 if s.assisted else float(x) for s, x in zip(attempts, shares, strict=True)
            )
            median = model.medians.get(submission.question, model.course_median)
            yield time, submission, round(share, 8) > median or share == 1
        elif submission.assisted or submission.correct is not None:
            yield time, submission, not submission.assisted and submission.correct
        else:
            yield time, submission, score_of(submission) >= model.policy.pass_mark


def first_state(skill, groups):
    group = groups[-1] if groups else None
    state = {"responses": 0, "ema": 0, "streak": 0, "bkt": skill.prior}
    return state | {"group": group, "first_mastered_at": None}


def learn(state, right, time, rates, policy):
    learn_rate, guess, slip, forget = rates
    known = state["bkt"] * (1 - slip if right else slip)
    known /= known + (1 - state["bkt"]) * (guess if right else 1 - guess)
    state["bkt"] = min(known * (1 - forget) + (1 - known) * learn_rate, 1 - 1e-9)
    state["responses"] += 1
    state["ema"] = policy.ema_weight * state["ema"] + (1 - policy.ema_weight) * right
    state["streak"] = state["streak"] + 1 if right else 0
    state["nccr"] = state["streak"] >= policy.nccr_streak
    state["mastered"] = state[policy.verdict] >= policy.mastery_at
    if state["mastered"] and state["first_mastered_at"] is None:
        state["first_mastered_at"] = time


def last_values(updates):
    """Return what a compacted topic of these updates would hold."""
    states = {}
    for update in updates:
        key = (update.course, update.student, update.skill)
        if isinstance(update, Deleted):
            states.pop(key, None)
        else:
            states[key] = {field: getattr(update, field) for field in ("group", *STATE_FIELDS)}
    return states


def assert_close(states, expected):
    assert states.keys() == expected.keys()
    for key, state in expected.items():
        near = {field: pytest.approx(state[field], abs=1e-6) for field in ("ema", "bkt")}
        assert states[key] == state | near, key
