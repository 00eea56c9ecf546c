"""`mastery drift`, and its page in a real browser."""

import json

import pytest

from mastery.batch import simulate
from mastery.cli.drift import drift
from mastery.schemas.errors import InputError
from mastery.schemas.readers import write_log, write_q_matrix
from support.browser import opened
from support.commands import mastery

HOSTILE = "<img src=x>$a$[bold]\x1b[2J"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drift")
    made = simulate(students=600, questions=20, skills=4, years=3, drift=["loops"], tags=False)
    write_log(made.log, folder / "log.csv")
    rows = {q: [HOSTILE if s == "loops" else s for s in row] for q, row in made.q_matrix.items()}
    write_q_matrix(rows, folder / "q.csv")
    return folder / "log.csv", folder / "q.csv"


def test_json_and_the_page(files, tmp_path):
    log, q_matrix = files
    html = tmp_path / "drift.html"
    done = mastery("drift", log, "--q-matrix", q_matrix, "--light", "--json", "--html", html)
    found = json.loads(done.stdout)
    assert found["drifted"] is True
    assert [period["name"] for period in found["periods"]] == ["2022-23", "2023-24", "2024-25"]
    with opened(html.as_uri()) as page:
        assert page.locator(".warning").text_content() == found["verdict"]
        assert page.locator("svg.chart").count() == 3
        assert page.locator("img").count() == 0
        assert page.locator("th", has_text="<img src=x>").count() == 1
        assert f"{found['table'][1]['auc']:.3f}" in page.locator("table td").nth(1).inner_text()


def test_the_terminal_ends_on_the_verdict(files, capsys):
    drift(files[0], q_matrix=files[1], split="2023-08-01", light=True)
    shown = " ".join(capsys.readouterr().out.split())
    assert shown.rpartition("Verdict ")[2].startswith("Drift found: retrain")
    assert "before 2023-08-01" in shown
    assert "[bold]\\x1b[2J" in shown
    assert "\x1b" not in shown


def test_the_page_cannot_overwrite_the_log(files):
    with pytest.raises(InputError, match="would overwrite"):
        drift(files[0], html=files[0])
