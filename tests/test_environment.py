"""Options from MASTERY_* variables, where one name means two things."""

import pytest

from mastery.cli.main import build_app


@pytest.mark.parametrize(
    ("command", "option", "shared", "own"),
    [
        ("model export model.json", "q_matrix", "MASTERY_Q_MATRIX", "MASTERY_Q_MATRIX_OUT"),
        ("broker", "port", "MASTERY_PORT", "MASTERY_KAFKA_PORT"),
    ],
)
def test_an_option_reads_its_own_variable_alone(monkeypatch, command, option, shared, own):
    def given():
        return build_app().parse_args(command.split(), exit_on_error=False)[1].arguments

    monkeypatch.setenv(shared, "1")
    assert option not in given()
    monkeypatch.setenv(own, "2")
    assert str(given()[option]) == "2"


def test_a_variable_is_not_taken_for_one_whose_name_starts_it(monkeypatch):
    monkeypatch.setenv("MASTERY_Q_MATRIX_OUT", "written.csv")
    _, bound, _ = build_app().parse_args(["track", "log.csv"], exit_on_error=False)
    assert "q_matrix" not in bound.arguments
