import io

import numpy as np
import pandas as pd
import pytest

from mastery.batch import train
from mastery.batch.bkt import VARIANTS, Variant, from_pybkt, parameter_table, to_pybkt
from mastery.batch.bkt.fit import as_table
from mastery.models.model import Model, Rates, Skill
from mastery.models.replay import replay
from mastery.schemas import InputError
from mastery.schemas.log import as_log
from support.bkt import responses_from
from support.commands import mastery

pybkt = pytest.importorskip("pyBKT.models")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pyBKT")

TRUE = Skill(prior=0.3, learn=0.15, guess=0.2, slip=0.1, by_question={"a1": Rates(guess=0.4)})
Q_MATRIX = {f"{skill}{number}": (skill,) for skill in "ab" for number in range(3)}
TABLE = """skill,param,class,value
loops,prior,default,0.3
loops,learns,default,0.2
loops,guesses,default,0.2
loops,slips,default,0.1
loops,forgets,default,0.0
"""


def answers(students):
    """Two skills, in sequences too short to reach the tracker's cap on P(known)."""
    parts = [
        responses_from(TRUE, [f"{skill}{n}" for n in (0, 1, 2, 1, 0)], students=students, seed=seed)
        for seed, skill in enumerate("ab")
    ]
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def their_rows(log):
    return log.assign(
        skill=log.question.str[0], order_id=range(len(log)), correct=log.correct.astype(int)
    )


def assert_same_forecasts(theirs, model, log):
    expected = theirs.predict(data=their_rows(log)).sort_index()["correct_predictions"]
    ours = replay(as_log(log), model).sort_values("row")["bkt"]
    assert np.ptp(ours) > 0.3
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant.name)
def test_pybkt_forecasts_the_same_from_our_parameters(variant):
    log = answers(60)
    model = train(log, q_matrix=Q_MATRIX, variant=variant)
    assert_same_forecasts(to_pybkt(model), model, log)
    assert from_pybkt(parameter_table(model)).skills == model.skills


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant.name)
def test_we_forecast_the_same_from_pybkts_parameters(variant):
    log = answers(15)
    learns, classes = 1 + 2 * variant.learn_by_question, 1 + 2 * variant.guess_by_question
    fixed = {
        "prior": 0.35,
        "learns": np.array([0.1, 0.3, 0.2])[:learns],
        "forgets": np.array([0.02, 0.01, 0.005])[:learns] * variant.forgetting,
        "guesses": np.array([0.3, 0.1, 0.2])[:classes],
        "slips": np.array([0.05, 0.2, 0.1])[:classes],
    }
    theirs = pybkt.Model(seed=0, num_fits=1, parallel=False)
    theirs.fit(
        data=their_rows(log),
        defaults={"user_id": "student", "skill_name": "skill"},
        forgets=variant.forgetting,
        multigs=variant.guess_by_question and "question",
        multilearn=variant.learn_by_question and "question",
        fixed=dict.fromkeys("ab", fixed),
    )
    assert_same_forecasts(theirs, from_pybkt(theirs, Q_MATRIX), log)


def test_pybkt_as_the_fitter_comes_near_our_own_fit():
    log = answers(40).query("question < 'b'")
    named = dict.fromkeys(Q_MATRIX, ("f(x",))
    theirs = train(log, q_matrix=named, fitter="pybkt", fixed={"slip": 0.1})
    ours = train(log, q_matrix=named, variant="plain", fixed={"slip": 0.1})
    assert theirs.skills["f(x"] != ours.skills["f(x"]
    assert theirs.skills["f(x"].slip == 0.1
    assert as_table(theirs.skills["f(x"]) == pytest.approx(as_table(ours.skills["f(x"]), abs=0.1)


def test_pybkts_fits_by_question_are_named_and_bounded():
    log = answers(9).query("question < 'b'")
    log = pd.concat([log, log.assign(student=log.student + "+", correct=~log.correct).head(5)])
    model = train(log, q_matrix=Q_MATRIX, fitter="pybkt", variant=Variant(True, True, True))
    assert list(model.skills["a"].by_question) == ["a0", "a1", "a2"]
    assert model.training.skills["a"].flags == ("bounded",)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("prior,default,0.3", "prior,default,0.97", "'loops': it is mastered before any answer"),
        ("guesses,default,0.2", "guesses,default,0.95", "'loops': wrong answers count for it"),
        ("learns,default,0.2", "learns,default,0.9", "'loops': wrong answers give mastery"),
        ("forgets,default,0.0", "forgets,default,0.2", "'loops': right answers never reach"),
        ("0.3", "nan", "'loops': prior must be a number"),
        ("loops,slips,default,0.1\n", "", "'loops' lacks slips"),
        ("forgets", "slips", "given twice"),
        ("learns,default", "learns,Default", "multiprior"),
        ("loops,prior", ",prior", "must name one skill"),
        ("param", "name", "lacks param"),
    ],
)
def test_a_bad_table_is_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        from_pybkt(pd.read_csv(io.StringIO(TABLE.replace(old, new))))


def test_a_table_saved_again_by_a_spreadsheet_is_read():
    saved = TABLE.replace(",", ";").replace(".", ",").replace("skill;param", "Skill;Param")
    assert from_pybkt(pd.read_csv(io.StringIO(saved), sep=";")).skills == {"loops": Skill()}


def test_the_commands_export_and_import_without_loss(tmp_path):
    names = ["C++", "NA", "007", "=1+1", "a,b"]
    model = Model(
        skills=dict.fromkeys(names, Skill(prior=1 / 3, by_question={"7.0": Rates(slip=0.2)})),
        q_matrix={"7.0": tuple(names), "nan": ("NA",)},
    )
    model.save(tmp_path / "m.json")
    mastery("model", "export", "m.json", "--q-matrix", "q.csv", "--pybkt", "p.csv", cwd=tmp_path)
    mastery("model", "import", "p.csv", "--q-matrix", "q.csv", "--out", "back.json", cwd=tmp_path)
    assert Model.load(tmp_path / "back.json") == model
