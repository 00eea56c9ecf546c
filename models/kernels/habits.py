"""The forecast's state: a fold over a student's attempts, in time order, that is never revised.

A *surprise* is a response, 1 or 0, less the chance that the question's ease and the student's
ability gave it. Abilities are Elo ratings in log odds, whose steps shrink as evidence gathers.
"""

import math

from mastery.models.compiled import inner
from mastery.models.kernels.attempts import share, tally_of
from mastery.models.kernels.index import cell_number
from mastery.models.kernels.layout import UNTIMED, Record, State

_BREAK = 1800.0
_PRIOR_EVIDENCE = 1.5
_MOST_IN_A_BYTE = 127
_MOST_IN_TWO_BYTES = 65_535


@inner
def logistic(log_odds: float) -> float:
    """The probability that has these log odds."""
    return 1 / (1 + math.exp(-log_odds))


@inner
def note_attempt(state: State, position: int, responding: int, changed: bool) -> None:
    """Take a graded attempt, with what `count_attempt` made of it."""
    row = state.rows[position]
    learner = state.learners[row.student]
    if responding == position:
        _note_response(state, learner, row)
    else:
        _note_retry(state, learner, row, changed)
    learner.last_score, learner.last_assisted = share(row), row.assisted
    learner.recent_assisted += 0.15 * (row.assisted - learner.recent_assisted)
    if learner.timed:
        pause = row.time - learner.time
        learner.last_pace = math.log(1 + min(pause, _BREAK) / 10)
        learner.pace += 0.2 * (learner.last_pace - learner.pace)
        learner.sitting = learner.sitting + 1 if pause < _BREAK else 0
    learner.time, learner.timed = row.time, row.time > UNTIMED


@inner
def _note_response(state: State, learner: Record, row: Record) -> None:
    item, right = state.items[row.item], row.response
    skills = item.end_link - item.first_link
    ease, skill_ability, new_skill = item.skill_ease + item.ease, 0.0, False
    for position in range(item.first_link, item.end_link):
        habit = state.habits[cell_number(state, row.student, state.links[position].skill)]
        skill_ability += habit.ability / skills
        new_skill |= habit.step == 0
    overall = logistic(ease + learner.ability)
    chance = logistic(ease + learner.ability + skill_ability)
    surprise, residue = right - overall, right - chance
    score = 2 * share(row) - 1

    for position in range(item.first_link, item.end_link):
        habit = state.habits[cell_number(state, row.student, state.links[position].skill)]
        habit.evidence = 0.9 * habit.evidence + chance * (1 - chance)
        _note_outcome(habit, right, residue, surprise)
        habit.slow_surprise += 0.15 * (surprise - habit.slow_surprise)
        habit.slow_score += 0.15 * (score - habit.slow_score)
        habit.run = min(habit.run + 1, _MOST_IN_A_BYTE) if habit.step == learner.step else 1
        habit.step, habit.time = learner.step + 1, row.time

    if new_skill:
        learner.on_new_skills += 0.15 * (surprise - learner.on_new_skills)
    if tally_of(state, row).attempts > 1:
        learner.on_repeats += 0.1 * (residue - learner.on_repeats)
    if learner.streak < 0:
        learner.after_wrong += 0.08 * (residue - learner.after_wrong)
    elif learner.streak > 0:
        learner.after_right += 0.05 * (residue - learner.after_right)
    learner.surprise_before_last = learner.last_surprise
    learner.evidence = 0.995 * learner.evidence + overall * (1 - overall)
    _note_outcome(learner, right, surprise, surprise)
    learner.middle_surprise += 0.2 * (surprise - learner.middle_surprise)
    learner.slow_surprise += 0.05 * (surprise - learner.slow_surprise)
    learner.slow_score += 0.1 * (score - learner.slow_score)
    learner.last_ease = ease
    learner.recent_ease += 0.2 * (ease - learner.recent_ease)
    learner.recent_retries += 0.2 * (math.log(1 + learner.retries) - learner.recent_retries)
    learner.run = min(learner.run + 1, _MOST_IN_A_BYTE) if learner.question == item.question else 1
    learner.question, learner.retries = item.question, 0
    learner.step += 1


@inner
def _note_outcome(record: Record, right: int, residue: float, surprise: float) -> None:
    """Advance what a learner and a habit have in common."""
    record.ability += residue / (_PRIOR_EVIDENCE + record.evidence)
    record.last_surprise = surprise
    record.fast_surprise += 0.5 * (surprise - record.fast_surprise)
    record.fast_outcome += 0.5 * (2 * right - 1 - record.fast_outcome)
    if right:
        record.rights = min(record.rights + 1, _MOST_IN_TWO_BYTES)
        record.streak = min(max(record.streak, 0) + 1, _MOST_IN_A_BYTE)
    else:
        record.wrongs = min(record.wrongs + 1, _MOST_IN_TWO_BYTES)
        record.streak = max(min(record.streak, 0) - 1, -_MOST_IN_A_BYTE)


@inner
def _note_retry(state: State, learner: Record, row: Record, changed: bool) -> None:
    """A retry that turns a response round is news of its own, and the past is left as it was."""
    first = state.rows[tally_of(state, row).row]
    item, news = state.items[first.item], (2.0 * first.response - 1) * changed
    for position in range(item.first_link, item.end_link):
        habit = state.habits[cell_number(state, row.student, state.links[position].skill)]
        habit.retries = min(habit.retries + 1, _MOST_IN_TWO_BYTES)
        habit.ability += news / (_PRIOR_EVIDENCE + habit.evidence)
        habit.fast_surprise += 0.5 * news
    learner.retries += 1
    learner.ability += news / (_PRIOR_EVIDENCE + learner.evidence)
    learner.middle_surprise += 0.2 * news
