import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mastery.batch.bkt import VARIANTS, Variant, fit_skills, verdict_fault
from mastery.batch.bkt.em import PSEUDO_OBSERVATIONS, TYPICAL, log_likelihood
from mastery.batch.bkt.fit import Method, as_table, fit_by_em, within_bounds
from mastery.batch.bkt.sequences import PracticeBySkill, grow_tree
from mastery.models.model import Model, Policy, Rates, Skill
from support.bkt import answers, responses_from, verdicts

QUESTIONS = [f"q{number}" for number in range(12)]
ONE_SKILL = dict.fromkeys(QUESTIONS, ("a",))
TRUE = Skill(prior=0.3, learn=0.15, guess=0.2, slip=0.08, forget=0.02)


def plain_log_likelihood(responses, row):
    prior, learn, guess, slip, forget = row
    moves = np.array([[1 - learn, learn], [forget, 1 - forget]])
    total = 0.0
    for _, correct in responses.groupby("student")["correct"]:
        state = np.array([1 - prior, prior])
        for right in correct:
            state = (state * ([guess, 1 - slip] if right else [1 - guess, slip])) @ moves
        total += np.log(state.sum())
    return total


def test_planted_parameters_are_recovered():
    responses = responses_from(TRUE, QUESTIONS, students=20_000)
    fitted = fit_skills(responses, ONE_SKILL, variant=Variant(forgetting=True))["a"]
    assert as_table(fitted) == pytest.approx(as_table(TRUE), abs=0.02)


def test_planted_rates_by_question_are_recovered():
    own = {"q2": Rates(guess=0.45, slip=0.2), "q5": Rates(learn=0.5)}
    true = Skill(prior=0.2, learn=0.1, guess=0.15, slip=0.05, by_question=own)
    responses = responses_from(true, QUESTIONS, students=20_000)
    fitted = fit_skills(responses, ONE_SKILL, variant=Variant(False, True, True))["a"]
    for question in QUESTIONS[:9]:
        assert fitted.rates(question) == pytest.approx(true.rates(question), abs=0.035)


def test_the_fit_is_the_peak_of_a_plainly_computed_posterior():
    responses = responses_from(TRUE, QUESTIONS, students=200).sample(frac=0.7, random_state=0)
    responses = responses.sort_index()
    table = as_table(fit_skills(responses, ONE_SKILL, variant=Variant(forgetting=True))["a"])
    tree = grow_tree(PracticeBySkill(responses, ONE_SKILL)["a"])
    assert len(tree.parent) < len(responses) / 2
    assert log_likelihood(tree, table) == pytest.approx(plain_log_likelihood(responses, table[0]))

    def posterior(row):
        toward = np.array(TYPICAL)
        shrinkage = toward * np.log(row) + (1 - toward) * np.log(1 - row)
        return plain_log_likelihood(responses, row) + PSEUDO_OBSERVATIONS * shrinkage.sum()

    peak = posterior(table[0])
    for step in np.vstack([np.eye(5), -np.eye(5)]) * 0.004:
        assert posterior(table[0] + step) < peak


def test_restarts_never_do_worse_and_follow_the_seed():
    responses = responses_from(TRUE, QUESTIONS, students=100)
    tree = grow_tree(PracticeBySkill(responses, ONE_SKILL)["a"])
    once, several, again = (
        fit_by_em(responses, ONE_SKILL, Method(restarts=restarts, seed=3))["a"].skill
        for restarts in (0, 5, 5)
    )
    assert several == again != once
    assert log_likelihood(tree, as_table(several)) >= log_likelihood(tree, as_table(once))


def test_fixed_parameters_hold_and_the_free_ones_make_room():
    noisy = Skill(prior=0.5, learn=0.01, guess=0.45, slip=0.4)
    responses = responses_from(noisy, QUESTIONS, students=200)
    method = Method(VARIANTS[-1], fixed={"learn": 2 / 3, ("a", "prior"): 0.1, ("b", "slip"): 0.4})
    skill = fit_by_em(responses, ONE_SKILL, method)["a"].skill
    assert {skill.rates(question)[0] for question in QUESTIONS} == {2 / 3}
    assert skill.prior == 0.1
    assert verdict_fault(skill, 0.95) is None


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.tuples(st.sampled_from(QUESTIONS[:3]), st.booleans())), min_size=1),
    st.sampled_from([1, 40]),
    st.sampled_from(VARIANTS),
    st.floats(0.3, 0.999),
)
def test_any_answers_give_verdicts_that_make_sense(sequences, copies, variant, threshold):
    rows = [(s, q, right) for s, own in enumerate(sequences * copies) for q, right in own]
    responses = pd.DataFrame(rows, columns=["student", "question", "correct"])
    skill = fit_skills(responses, ONE_SKILL, variant=variant, threshold=threshold)["a"]
    assert verdict_fault(skill, threshold) is None


def test_the_check_on_verdicts_agrees_with_the_tracker():
    random = np.random.default_rng(0)
    run = [False] * 600 + [True] * 600 + [False] * 600
    outcomes = set()
    for row in (random.random((40, 5)) * [1, 0.9, 0.45, 0.45, 0.06]).tolist():
        drawn = Skill(**dict(zip(("prior", "learn", "guess", "slip", "forget"), row, strict=True)))
        for skill in (drawn, within_bounds(drawn, 0.9)):
            model = Model(policy=Policy(threshold=0.9), skills={"a": skill}, q_matrix=ONE_SKILL)
            mastered = verdicts(model, answers("q0", run))
            sensible = not any(mastered[:600]) and mastered[1199] and not mastered[-1]
            assert (verdict_fault(skill, 0.9) is None) == (sensible and skill.prior < 0.9)
            assert sensible or skill is drawn
            outcomes.add(sensible)
    assert outcomes == {True, False}


def test_a_fault_on_one_question_is_found():
    skill = Skill(by_question={"q7": Rates(forget=0.2)})
    assert "'q7' never reach 0.95" in verdict_fault(skill, 0.95)


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant.name)
def test_variants_have_their_own_parameters_and_no_others(variant):
    skill = fit_skills(responses_from(TRUE, QUESTIONS, students=300), ONE_SKILL, variant=variant)
    learn, guess, slip, forget = np.array([skill["a"].rates(q) for q in QUESTIONS]).T
    assert forget.any() == variant.forgetting
    assert (np.ptp(learn) > 0) == variant.learn_by_question
    assert (np.ptp(guess) > 0) == (np.ptp(slip) > 0) == variant.guess_by_question
    assert Variant.named(variant.name) == variant
