"""The forecast's features, read from a student's state before a response. Counts are ln(1 + n)."""

import math

import numpy as np

from mastery.models.compiled import inner
from mastery.models.kernels.attempts import share, tally_number
from mastery.models.kernels.index import cell_number
from mastery.models.kernels.layout import FEATURE, NONE, Record, State

# A shorter pause tells how fast this very answer came, which nobody knows before it is given.
_SHORTEST_PAUSE = 300.0
_NO_FEATURES = np.zeros(1, FEATURE)
_LOG_COUNTS = np.log1p(np.arange(1024, dtype=np.float32))


@inner
def describe(state: State, student: int, item: Record, time: float) -> None:
    """Fill in `state.features` for a student's next response, to this item at this time."""
    state.features[0] = _NO_FEATURES[0]
    x, learner = state.features[0], state.learners[student]
    x.constant = 1
    x.question_ease, x.question_first_ease = item.ease, item.first_ease
    x.question_evidence, x.skill_ease = item.evidence, item.skill_ease
    _describe_student(x, learner)
    if learner.timed:
        x.timed, x.pause = 1, _pause(time - learner.time)
        x.last_pace, x.pace, x.sitting = learner.last_pace, learner.pace, _log(learner.sitting)

    tally = tally_number(state, student, item.question)
    if tally != NONE and state.tallies[tally].attempts:
        attempts, marks = state.tallies[tally].attempts, int(state.tallies[tally].total + 0.5)
        last = state.rows[state.tallies[tally].row]
        x.question_rights, x.question_wrongs = _log(marks), _log(attempts - marks)
        x.question_last_outcome, x.question_last_score = 2 * last.response - 1, share(last)
        x.question_pause = _pause(time - last.time)
        if learner.question == item.question:
            x.same_question, x.question_run = 1, _log(learner.run)

    skills = item.end_link - item.first_link
    x.skills, x.least_skill_ability = _log(skills), math.inf
    for position in range(item.first_link, item.end_link):
        habit = state.habits[cell_number(state, student, state.links[position].skill)]
        x.least_skill_ability = min(x.least_skill_ability, habit.ability)
        if habit.step:
            _add_skill(x, habit, 1 / skills, learner.step - habit.step, time)
        else:
            x.new_skill += 1 / skills


@inner
def _describe_student(x: Record, learner: Record) -> None:
    x.ability, x.rights, x.wrongs = learner.ability, _log(learner.rights), _log(learner.wrongs)
    x.right_streak, x.wrong_streak = _log(learner.streak), _log(-learner.streak)
    x.last_outcome, x.last_score = np.sign(learner.streak), learner.last_score
    x.last_surprise, x.surprise_before_last = learner.last_surprise, learner.surprise_before_last
    x.fast_surprise, x.slow_surprise = learner.fast_surprise, learner.slow_surprise
    x.middle_surprise = learner.middle_surprise
    x.fast_outcome, x.slow_score = learner.fast_outcome, learner.slow_score
    x.last_ease, x.recent_ease = learner.last_ease, learner.recent_ease
    x.on_new_skills, x.on_repeats = learner.on_new_skills, learner.on_repeats
    x.after_wrong, x.after_right = learner.after_wrong, learner.after_right
    x.last_retries, x.recent_retries = _log(learner.retries), learner.recent_retries
    x.last_assisted, x.recent_assisted = learner.last_assisted, learner.recent_assisted


@inner
def _add_skill(x: Record, habit: Record, part: float, steps_since: int, time: float) -> None:
    """Add one skill's part to the means over a question's skills."""
    x.skill_ability += part * habit.ability
    x.skill_rights += part * _log(habit.rights)
    x.skill_wrongs += part * _log(habit.wrongs)
    x.skill_retries += part * _log(habit.retries)
    x.skill_right_streak += part * _log(habit.streak)
    x.skill_wrong_streak += part * _log(-habit.streak)
    x.skill_two_right += part * (habit.streak == 2)
    x.skill_three_right += part * (habit.streak >= 3)
    x.skill_last_outcome += part * np.sign(habit.streak)
    x.skill_last_surprise += part * habit.last_surprise
    x.skill_fast_surprise += part * habit.fast_surprise
    x.skill_slow_surprise += part * habit.slow_surprise
    x.skill_fast_outcome += part * habit.fast_outcome
    x.skill_slow_score += part * habit.slow_score
    x.skill_steps_since += part * _log(steps_since)
    x.skill_pause += part * _pause(time - habit.time)
    if steps_since == 0:
        x.same_skill += part
        x.skill_run += part * _log(habit.run)


@inner
def _log(count: int) -> float:
    """ln(1 + count), from 0 up."""
    return float(_LOG_COUNTS[max(count, 0)] if count < len(_LOG_COUNTS) else math.log(1 + count))


@inner
def _pause(seconds: float) -> float:
    """A pause on a log scale, or 0 if it is short or either end has no time."""
    return math.log(seconds / _SHORTEST_PAUSE) if _SHORTEST_PAUSE < seconds < math.inf else 0.0
