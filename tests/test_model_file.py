import pytest

from mastery.cli import model_file
from mastery.cli.simulate import simulate
from mastery.models import Model, Policy, Skill, Tracker
from mastery.schemas.errors import InputError


def test_no_output_overwrites_an_input_or_another_output(tmp_path, capsys):
    model, table = tmp_path / "model.json", tmp_path / "table.csv"
    Model(q_matrix={"q1": ("a",)}, skills={"a": Skill()}).save(model)
    model_file.export(model, pybkt=table)
    assert "of 1 skill to" in capsys.readouterr().err
    before = model.read_bytes(), table.read_bytes()
    for command in (
        lambda: model_file.export(model, q_matrix=model),
        lambda: model_file.export(model, q_matrix=table, pybkt=table),
        lambda: model_file.import_(table, out=table),
        lambda: simulate(out=table, q_matrix_out=table),
    ):
        with pytest.raises(InputError, match="would overwrite"):
            command()
    assert (model.read_bytes(), table.read_bytes()) == before


def test_no_threshold_lets_wrong_answers_master_a_skill_that_the_model_does_not_list():
    for threshold in (0.2, 0.3):
        with pytest.raises(InputError, match=r"threshold: expected more than 0\.3"):
            Tracker(Model(policy=Policy(threshold=threshold)))
    for policy in (Policy(threshold=0.301), Policy(verdict="ema", threshold=0.2)):
        wrong = [{"student": "s", "question": "q", "correct": False}] * 20
        events = Tracker(Model(policy=policy)).apply(wrong).updates
        assert [event.mastered for event in events] == [False] * 20
