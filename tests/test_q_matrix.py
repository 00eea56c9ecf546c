import itertools
import math

import numpy as np
import pandas as pd
import pytest

from mastery.batch.domain import dina, hill_climbing, learn_q_matrix, match_skills, search
from mastery.batch.domain.answers import Answers
from mastery.batch.domain.states import size_costs
from mastery.schemas.errors import InputError
from support.planted import planted

GENERAL = ("(general)",)


def differing(learned, truth):
    matching = match_skills(learned.q_matrix, truth)
    assert matching.questions == len(truth)
    return matching.differing


def as_sets(q_matrix):
    return {question: set(skills) for question, skills in q_matrix.items()}


def answers_to(question, rights):
    students = [f"s{number}" for number in range(len(rights))]
    return pd.DataFrame({"student": students, "question": question, "correct": rights})


@pytest.mark.parametrize("skills", [3, 6])
@pytest.mark.parametrize("hardship", [{"noise": (0.1, 0.3)}, {"missing": 0.5}])
def test_the_planted_q_matrix_and_its_number_of_skills_are_found(skills, hardship):
    log, truth = planted(skills, 1, students=3000, **hardship)
    learned = learn_q_matrix(log)
    assert len(learned.skills) == skills == min(learned.bic, key=learned.bic.get)
    assert differing(learned, truth) <= 0.01


def test_als_improves_on_hill_climbing():
    log, truth = planted(7, 1, students=3000, noise=(0.2, 0.2))
    climbed = differing(learn_q_matrix(log, domain="hill-climbing", skills=7), truth)
    refined = differing(learn_q_matrix(log, domain="als-hill-climbing", skills=7), truth)
    assert refined < climbed < 0.2


@pytest.mark.parametrize("domain", ["hill-climbing", "als-hill-climbing", "dina"])
def test_more_skills_than_can_be_listed(domain):
    log, truth = planted(12, 1, students=800, questions=60)
    assert differing(learn_q_matrix(log, domain=domain, skills=12), truth) <= 0.03


def test_a_sparse_log_in_which_each_student_meets_few_of_many_questions():
    log, truth = planted(3, 1, students=3000, questions=1000, missing=0.96)
    assert differing(learn_q_matrix(log), truth) <= 0.02


@pytest.mark.parametrize("domain", ["hill-climbing", "als-hill-climbing", "dina"])
def test_a_question_too_rare_for_the_sample_is_still_placed(domain, monkeypatch):
    monkeypatch.setattr(search, "FIT_ANSWERS", 10_000)
    log, truth = planted(3, 1, students=6000)
    log = log[(log.question != "q0") | log.student.str.endswith(("10", "20"))]
    assert "q0" not in search.Search(Answers.of(log)).sample.names
    assert differing(learn_q_matrix(log, domain=domain, skills=3), truth) == 0


def test_likelihood_and_error_match_a_listing_of_every_state():
    log, _ = planted(4, 1, students=60, questions=40, missing=0.3)
    answers = Answers.of(log)
    table = np.full((answers.students, answers.questions), np.nan)
    table[answers.student, answers.question] = answers.right
    states = np.array(list(itertools.product([False, True], repeat=4)))
    start = states[np.random.default_rng(0).integers(1, 16, 40)]

    climb = hill_climbing.climb(answers, hill_climbing.pack(answers), start)
    ideal = ~(~states @ climb.cells.T)
    assert climb.error == np.nansum(abs(table[:, None] - ideal), axis=2).min(axis=1).sum()

    chances = np.where(~(~states @ start.T), 0.8, 0.2)
    likelihood = np.nanprod(1 - abs(table[:, None] - chances), axis=2).mean(axis=1)
    expected = np.log(likelihood).sum() - size_costs(4)[start.sum(axis=1)].sum()
    assert dina.dina(answers, start, steps=1).merit == pytest.approx(expected, abs=0.01)


def test_the_result_is_the_same_on_any_number_of_threads_and_in_any_order(monkeypatch):
    log, _ = planted(5, 2, students=300, noise=(0.3, 0.3))
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 1)
    one = search.Search(Answers.of(log)).fit(5)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 3)
    three = search.Search(Answers.of(log[::-1])).fit(5)
    assert one.merit == three.merit
    assert (one.cells == three.cells).all()


@pytest.mark.parametrize("shape", [{}, {"questions": 500, "missing": 0.95}])
def test_coin_flips_have_one_skill(shape):
    log, _ = planted(3, 1, students=1000, noise=(0.5, 0.5), **shape)
    assert len(learn_q_matrix(log).skills) == 1


def test_questions_that_cannot_be_placed_are_general():
    log, _ = planted(3, 1, students=300)
    extra = [answers_to("rare", [True, False] * 9), answers_to("easy", [True] * 300)]
    learned = learn_q_matrix(pd.concat([log, *extra]))
    assert learned.unplaced == ["easy", "rare"]
    assert learned.q_matrix["rare"] == learned.q_matrix["easy"] == GENERAL
    assert learn_q_matrix(answers_to("only", [True])).q_matrix == {"only": GENERAL}
    assert learn_q_matrix(log[:0]).q_matrix == {}


@pytest.mark.parametrize("skills", [8, 20])
@pytest.mark.parametrize("domain", ["hill-climbing", "als-hill-climbing", "dina"])
def test_empty_and_duplicate_skills_are_dropped(domain, skills):
    log, _ = planted(2, 1, students=100, questions=2)
    learned = learn_q_matrix(log, domain=domain, skills=skills)
    columns = [
        frozenset(question for question, row in learned.q_matrix.items() if skill in row)
        for skill in learned.skills
    ]
    assert all(columns)
    assert 1 <= len(set(columns)) == len(columns) <= 3


def test_als_mends_an_experts_rows_and_lists_each_change():
    log, truth = planted(4, 1, students=2000)
    single, other = [question for question, row in truth.items() if len(row) == 1][-2:]
    wrong = next(
        f"planted {number}" for number in range(4) if (f"planted {number}",) != truth[single]
    )
    expert = truth | {single: (wrong,), "unseen": ("C++",)}
    del expert[other]
    learned = learn_q_matrix(log, domain="als-expert", expert=expert)
    assert as_sets(learned.q_matrix) == as_sets(truth | {"unseen": ("C++",)})
    assert {(c.question, *c.added, "|", *c.removed) for c in learned.changes} == {
        (single, *truth[single], "|", wrong),
        (other, *truth[other], "|"),
    }
    kept = learn_q_matrix(log, domain="expert", expert=expert)
    assert kept.q_matrix == expert | {other: GENERAL}


def test_co_practice_keeps_the_previous_groups_unless_others_are_clearly_better():
    names = [f"q{number:02}" for number in range(48)]
    log = pd.DataFrame(
        [(f"s{student}", name, True) for student in range(10) for name in names],
        columns=["student", "question", "correct"],
    )

    def after(size):
        previous = {name: (f"week {number // size}",) for number, name in enumerate(names)}
        return previous, learn_q_matrix(log, domain="co-practice", previous=previous).q_matrix

    previous, learned = after(4)
    assert learned == previous
    previous, learned = after(24)
    assert 10 <= len(set(learned.values())) <= 16


def test_skills_take_the_names_of_tags_that_overlap_them():
    log, truth = planted(3, 1, students=1000)
    tags = {question: (*(set(row) - {"planted 2"}), question) for question, row in truth.items()}
    learned = learn_q_matrix(log, tags=tags)
    assert {name: skill.named_from for name, skill in learned.skills.items()} == {
        "planted 0": "tags",
        "planted 1": "tags",
        "skill 1": "number",
    }
    assert truth[learned.skills["planted 0"].typical[0]] == ("planted 0",)


def test_skills_keep_their_previous_names_and_a_new_one_takes_no_old_name():
    log, truth = planted(3, 1, students=1000)
    names = {"planted 0": "loops", "planted 1": "skill 2", "planted 2": "skill 3"}
    now = {question: {names[skill] for skill in row} for question, row in truth.items()}
    previous = {question: tuple(row - {"skill 3"}) or ("loops",) for question, row in now.items()}
    previous |= {"q0": (*previous["q0"], "skill 1"), "gone": ("loops", "skill 1", "untaught")}
    learned = learn_q_matrix(log, previous=previous, seed=5)
    assert as_sets(learned.q_matrix) == now | {"gone": {"loops", "untaught"}}


def test_matching_counts_the_cells_that_differ_on_shared_questions():
    first = {"1": ["a"], "2": ["a", "b"], "3": ["b"], "4": ["c"], "5": ["a"], "6": ["a"]}
    second = {"1": ["y"], "2": ["y"], "3": ["x"], "4": ["y"], "5": GENERAL}
    matching = match_skills(first, second)
    assert (matching.pairs, matching.questions) == ({"a": "y", "b": "x"}, 4)
    assert matching.differing == match_skills(second, first).differing == 3 / 12
    assert math.isnan(match_skills(first, {}).differing)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skills": 0}, "from 1 to 64, not 0"),
        ({"domain": "pca"}, "not 'pca'"),
        ({"domain": "als-expert"}, "needs a Q-matrix"),
        ({"domain": "expert", "expert": {"q": ["a"]}, "skills": 2}, "number of skills"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        learn_q_matrix(answers_to("q", [True]), **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_any_small_log_gives_every_question_a_skill(seed):
    random = np.random.default_rng(seed)
    rows, questions = int(random.choice([30, 150, 900])), int(random.choice([1, 3, 35]))
    question = random.integers(questions, size=rows)
    log = pd.DataFrame(
        {
            "student": random.integers(random.choice([25, 60, 900]), size=rows).astype(str),
            "question": question.astype(str),
            "correct": random.random(rows)
            < random.choice([0, 0.03, 0.5, 0.97, 1], questions)[question],
        }
    )
    for options in (
        {},
        {"skills": int(random.choice([1, 4, 11]))},
        {"domain": "als-hill-climbing", "skills": int(random.choice([1, 10, 64]))},
        {"domain": "als-expert", "expert": {"0": ["a", "b"]}},
        {"domain": "co-practice"},
    ):
        q_matrix = learn_q_matrix(log, seed=seed, **options).q_matrix
        assert all(q_matrix[question] for question in log.question)
