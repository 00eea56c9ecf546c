import csv
from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from mastery.schemas import CourseErasure, Erasure, InputError, Submission
from mastery.schemas.files import whole_file
from mastery.schemas.log import from_inputs, to_inputs
from mastery.schemas.readers import read_log, read_q_matrix, write_log, write_q_matrix, write_table

ENDINGS = ["csv", "tsv.gz", "csv.bz2", "csv.xz", "xlsx", "parquet", "json", "jsonl.zst"]
AWKWARD = ["=1+1", "'=1+1", "-1", "@a", "<script>", "../x", "007", "7.0", "NA", "student", "skill"]
AWKWARD += ["a~~b", '["a"]', "()", " a", "a ", "'", '"', "a,b;c", "a\r\nb", "_x0041_", "\ufeffa"]
NAMES = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=4)
TIMES = st.datetimes(datetime(1970, 1, 1), datetime(2020, 1, 1), timezones=st.just(UTC))
INPUTS = st.one_of(
    st.builds(
        lambda **fields: Submission(**fields),
        student=NAMES,
        question=NAMES,
        course=NAMES,
        event_id=NAMES,
        timestamp=st.none() | TIMES,
        correct=st.none() | st.booleans(),
        score=st.none() | st.floats(0, 1),
        tests_passed=st.none() | st.integers(0, 1000),
        tests_total=st.none() | st.integers(1000, 2000),
        assisted=st.booleans(),
        skills=st.lists(NAMES, max_size=3),
        revision=st.integers(0, 2),
        group=st.none() | NAMES,
    ),
    st.builds(lambda name: Submission(student=name, event_id="e", void=True), NAMES),
    st.builds(lambda name: Erasure(type="restore", student=name, course=name), NAMES),
    st.just(Erasure(type="erase", student_hash="0" * 70 + "e1")),
    st.just(CourseErasure(type="erase_course", course="x")),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("writing")


@settings(max_examples=60)
@given(st.lists(INPUTS, max_size=5), st.sampled_from(ENDINGS))
def test_a_log_written_in_parts_reads_back_unchanged(folder, inputs, ending):
    log, path = from_inputs(inputs), folder / f"log.{ending}"
    write_log(iter([log[:2], log[2:]]), path)
    pd.testing.assert_frame_equal(read_log(path), log)
    assert list(to_inputs(read_log(path))) == list(to_inputs(log))


@pytest.mark.parametrize("ending", ENDINGS)
def test_awkward_names_read_back_unchanged(folder, ending):
    q_matrix = {name: (name, "z") for name in AWKWARD}
    write_q_matrix(q_matrix, path := folder / f"q.{ending}")
    assert read_q_matrix(path) == q_matrix
    log = from_inputs(Submission(student=n, question=n, skills=(n,), score=1) for n in AWKWARD)
    write_log(log, path)
    pd.testing.assert_frame_equal(read_log(path), log)


def test_text_is_never_a_formula_in_a_spreadsheet(folder):
    table = pd.DataFrame({"=skill": ["=1+1", "+1", "-1", "@a", "\t=1"], "change": -0.5})
    write_table(table, folder / "table.csv")
    with (folder / "table.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert [row[0] for row in rows] == [f"'{text}" for text in ["=skill", *table["=skill"]]]
    assert rows[1][1] == "-0.5"
    write_table(table, folder / "table.xlsx")
    sheet = load_workbook(folder / "table.xlsx").active
    assert {cell.data_type for cell in sheet["A"]} == {"s"}
    assert (sheet["A2"].value, sheet["B2"].value) == ("=1+1", -0.5)


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    def parts():
        yield from_inputs([Submission(student="s", question="q", score=1)])
        raise InputError("the broker went away")

    (path := tmp_path / "backup.csv").write_text("old")
    with pytest.raises(InputError, match="went away"):
        write_log(parts(), path)
    with pytest.raises(InputError, match=r"ends in one of \.csv"):
        write_log(parts(), tmp_path / "backup.pdf")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_draft_of_a_private_file_is_private(tmp_path):
    (path := tmp_path / "class.csv").touch(0o640)
    with whole_file(path) as draft:
        draft.write_text("names")
        assert draft.stat().st_mode & 0o077 == 0
    assert path.stat().st_mode & 0o777 == 0o640
