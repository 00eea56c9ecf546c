import bz2
import gzip
import io
import json
import lzma
import sys
import zipfile
from contextlib import suppress
from datetime import datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from mastery.schemas import InputError
from mastery.schemas.log import as_log
from mastery.schemas.readers import read_log, read_q_matrix, write_log
from mastery.schemas.readers.logs import read_log_file
from mastery.schemas.readers.reading import Reading

CLEAN = """student,question,correct,score,timestamp
Zoë,q1,1,0.9,2020-09-14T10:03:00Z
007,q2,0,0.25,2020-09-14T22:04:00Z
"""
RECORDS = pd.read_csv(io.StringIO(CLEAN), dtype={"student": str}).to_dict("records")


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "log"

    def write(contents):
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return write


def timed(first, second):
    return CLEAN.replace("2020-09-14T10:03:00Z", first).replace("2020-09-14T22:04:00Z", second)


def zipped(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("log.csv", text)
    return buffer.getvalue()


def workbook():
    book = Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Answers")
    for row in (["Class 9b"], [], CLEAN.splitlines()[0].split(",")):
        sheet.append(row)
    sheet.append(["Zoë ", "q1", True, 0.9, datetime(2020, 9, 14, 10, 3)])
    sheet.append(["007", "q2", 0, 0.25, datetime(2020, 9, 14, 22, 4)])
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


SAVED = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace(",q1", ', "q1"'),
    "mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "trailing commas": CLEAN.replace("Z\n", "Z,,\n"),
    "title": 'Class "9b"\nCourse,Python\n\n' + CLEAN,
    "two files joined": CLEAN.replace("007", CLEAN.splitlines()[0] + "\n007"),
    "other names": CLEAN.replace("student,question,correct", "User ID,Problem-Id,CORRECT"),
    "full-width heading": CLEAN.replace(
        "timestamp", "\N{FULLWIDTH LATIN CAPITAL LETTER T}imestamp"
    ),
    "a sign in a heading": CLEAN.replace("student", "Student \N{NUMERO SIGN}"),
    "words": CLEAN.replace(",1,", ",Yes,").replace(",0,", ",FALSE,"),
    "shares": CLEAN.replace("0.9", "90%").replace("0.25", "1/4"),
    "windows": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "marked files joined": CLEAN.replace("007", f"\ufeff{CLEAN.splitlines()[0]}\n007"),
    "no zone": timed("2020-09-14 10:03", "2020-09-14 22:04"),
    "mixed zones": timed("2020-09-14 12:03:00 +0200", "2020-09-14 18:04 America/New_York"),
    "month first": timed("9/14/20 10:03 AM", "9/14/20 10:04 PM"),
    "day first": timed("14.09.2020 10:03:00", "14/09/2020 22:04"),
    "month names": timed('"Monday, 14 September 2020, 10:03 am"', "Mon Sep 14 22:04:00 UTC 2020"),
    "epoch": timed("1600077780", "1600121040000"),
    "compact": timed("20200914T100300Z", "20200914220400"),
    "day numbers": timed("44088.41875", "44088.9194444444"),
    "date and time": CLEAN.replace("timestamp", "Date,Time").replace("14T", "14,"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
    "json": json.dumps(RECORDS, indent=1),
    "wrapped json": json.dumps({"submissions": RECORDS}),
    "json lines": "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "parquet": pd.DataFrame(RECORDS).to_parquet(),
    "excel": workbook(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_files_log(save, name):
    pd.testing.assert_frame_equal(read_log(save(SAVED[name])), as_log(pd.DataFrame(RECORDS)))


def test_an_unusual_encoding_is_named_with_an_option(save):
    path = save(CLEAN.encode("mac-roman"))
    assert read_log(path, encoding="mac-roman")["student"][0] == "Zoë"
    with pytest.raises(InputError, match="not text in 'excel'"):
        read_log(path, encoding="excel")


def test_standard_input_is_read(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED["gzip"])))
    assert read_log("-")["score"].tolist() == [0.9, 0.25]


def test_a_log_that_only_its_digest_identifies_is_not_sent_without_a_word(save):
    def notes(text, **options):
        return " ".join(read_log_file(save(text), Reading(for_sending=True, **options)).notes)

    bare = "student,question,correct\ns,q,1\n"
    assert "--source" in notes(bare)
    assert "--source" not in notes(bare, source="term 1") + notes(CLEAN)


def test_ids_and_skills_stay_text(save):
    names = ["007", "7", "7.0", "NA", "nan", "null", "C++", "f(x", "a|b", "1e3", "[a]"]
    log = read_log(
        save("user_id,item_id,skill_name,correct\n" + "".join(f"{n},{n},{n},1\n" for n in names))
    )
    assert log["student"].tolist() == log["question"].tolist() == names
    assert log["skills"].tolist() == [(name,) for name in names]


def test_several_skills_in_a_cell(save):
    cells = ["a~~b", '"[""a"", ""b""]"', "\"['a', 'b']\""]
    text = "student,question,correct,skills\n" + "".join(f"s,q,1,{cell}\n" for cell in cells)
    assert set(read_log(save(text))["skills"]) == {("a", "b")}
    assert read_log(save(text + "s,q,1,c; d"), skill_separator=";")["skills"][3] == ("c", "d")


def test_options_map_columns_and_give_scale_zone_and_encoding(save):
    text = "Кто,Task,correct,type,When\nЖ,q1,15,essay,2020-07-01 12:00\n".encode("cp1251")
    columns = {"student": "кто", "question": "task", "score": "correct", "type": "", "time": "When"}
    reading = Reading(columns=columns, max_score=20, timezone="Europe/Paris", encoding="cp1251")
    found = read_log_file(save(text), reading)
    assert found.log.loc[0, ["student", "score"]].tolist() == ["Ж", 0.75]
    assert found.log["timestamp"][0] == pd.Timestamp("2020-07-01T10:00Z")
    assert found.notes == [
        "using student from 'Кто', question from 'Task', timestamp from 'When', "
        "score from 'correct'"
    ]


def test_each_row_may_have_its_own_maximum(save):
    log = read_log(save("student,question,points,max points\ns,q,3,4\ns,q,5,10\ns,q,,\n"))
    assert log["score"].fillna(-1).tolist() == [0.75, 0.5, -1]


def test_an_ambiguous_date_names_the_option_that_settles_it(save):
    path = save(timed("03/04/2020 10:00", "04/04/2020 10:00"))
    with pytest.raises(InputError, match=r"line 2, .*2020-04-03 or 2020-03-04; give --date-order"):
        read_log(path)
    assert read_log(path, date_order="dmy")["timestamp"][0].month == 4
    assert read_log(path, date_order="mdy")["timestamp"][0].month == 3


BAD_ROWS = [
    ("s,q,1,7,", "line 6, column 'score': expected a score from 0 to 1, got '7'; .*--max-score"),
    ("s,q,0.6,,", "line 6, column 'correct': .*got '0.6'; .*--column score="),
    (",q,1,,", "line 6, column 'student': missing"),
    ("s,q,1,,2020-02-30", "line 6, column 'timestamp': .*got '2020-02-30'"),
    ("s,q,1,,2020-02-03 10:00 CST", "line 6, column 'timestamp'"),
    ("s,q,1,,2020-02-03 10:", "line 6, column 'timestamp'"),
    ("s,q,1,,2020-02-03 10:7", "line 6, column 'timestamp'"),
    ("s,q,1,,10:30", "line 6, column 'timestamp'"),
    ("s,q,1,,1.60008E+12", "line 6, column 'timestamp'"),
    ("s,q,1,,2199-01-01", "line 6, column 'timestamp': .*not in the future"),
    ("s,q,1,,17", "line 6, column 'timestamp': .*--column order="),
    ("s,q,1,0,5,2020-02-03", "line 6: more cells than the header's 5"),
    ("s,1", "line 6: no outcome"),
    ("s,q,\x1b[2J,,", r"got '\\x1b\[2J'"),
]


@pytest.mark.parametrize(("row", "message"), BAD_ROWS)
@pytest.mark.parametrize("above", ["a,q,1,,\n\n", 'a,"q\nq",1,,\n'])
def test_a_bad_row_is_reported_by_line_and_can_be_skipped(save, above, row, message):
    path = save(f"{CLEAN}{above}{row}\nb,q,1,,\n")
    with pytest.raises(InputError, match=message):
        read_log(path)
    found = read_log_file(path, Reading(skip_bad_rows=True))
    assert found.places.tolist() == [2, 3, 4, 7]
    assert found.notes[-1].startswith("skipped line 6")


REFUSED = [
    ("", "empty"),
    ("student,question,correct\n", "nothing is graded"),
    ("student,question,correct\ns,q,\n", "nothing is graded"),
    ("student,question,corect\ns,q,1\n", "nothing is graded: .*'corect'"),
    ("who,question,correct\ns,q,1\n", "--column student="),
    ("student,student,question,correct\na,b,q,1\n", "same name"),
    ('student,question,correct,note\ns,q,1,"a\ns,q,1,b\n', "line 2: a quote is not closed"),
    ('student,question,correct,note\ns,q,1,"a\ns,q,1,"b\n', "line 2: a quote is not closed"),
    ("student,question,tests_passed,tests_total\ns,q,1,1.000\n", "in digits alone"),
    (SAVED["json lines"] + '\n{"student": "s", "question": "q", "corect": true}', "line 4: no out"),
    (SAVED["json lines"] + '\n{"student": ', "line 4: not valid JSON"),
    (SAVED["json"].replace("0.25", "0,25"), "line 13: not valid JSON"),
    ("// Monday\n" + SAVED["json"], "line 1: not valid JSON"),
    (timed("20-09-14 10:03", "20-09-15 10:03"), "year may be first or last; give --date-order ymd"),
    (SAVED["gzip"][:-9], "cannot be opened"),
    (SAVED["excel"][:-99], "cannot be opened"),
]


@pytest.mark.parametrize(("contents", "message"), REFUSED, ids=range(len(REFUSED)))
def test_a_refusal_names_its_cause(save, contents, message):
    with pytest.raises(InputError, match=message):
        read_log(save(contents))


Q_MATRICES = [
    "question,skill\n007,a\n007,NA\nq2,NA\nq3,\n",
    "My skills\n\nItem ID;Skill name;Author\n007;a~~NA;me\nq2;NA;me\n",
    "task,topic\n007,a\n007,NA\nq2,NA\n",
    "item,a,NA\n007,1,1\nq2,,1\nq3,0,0\n",
    "item,wording,a,NA\n007,Add them up,1,1\nq2,Sort them,0,1\n",
    ",a,NA\n007,x,X\nq2,,x\n",
    '{"007": ["a", "NA"], "q2": "NA"}',
    '[{"question": "007", "skills": ["a", "NA"]}, {"question": "q2", "skills": ["NA"]}]',
]


@pytest.mark.parametrize("text", Q_MATRICES)
def test_a_q_matrix_is_read_long_or_wide(save, text):
    assert read_q_matrix(save(text)) == {"007": ("a", "NA"), "q2": ("NA",)}


def test_a_q_matrix_from_a_dataframe_or_with_numbers_for_skills(save):
    wide = pd.DataFrame({"a": [1, 0], "b": [1, 1]}, index=["q1", "q2"])
    assert read_q_matrix(wide) == {"q1": ("a", "b"), "q2": ("b",)}
    assert read_q_matrix(save("item_id,skill_id\n1,0\n2,1\n")) == {"1": ("0",), "2": ("1",)}


@pytest.mark.parametrize("text", ["q1,a\nq2,b\n", "sum,a\nmax,a\n", "q1,1,0\nq2,0,1\n"])
def test_a_q_matrix_with_no_headings_does_not_lose_its_first_question(save, text):
    with pytest.raises(InputError, match="looks like a question"):
        read_q_matrix(save(text))
    assert read_q_matrix(save("task,topic\nq1,a\nq2,b\n")) == {"q1": ("a",), "q2": ("b",)}


def test_a_q_matrix_in_broken_json_is_refused_for_that(save):
    with pytest.raises(InputError, match="line 1: not valid JSON"):
        read_q_matrix(save('{"q1": ["a"],}'))


def test_a_melted_q_matrix_leaves_out_its_zeros(save):
    text = "question,skill,value\nq1,a,1\nq1,b,0\nq2,a,0\nq2,b,1\n"
    assert read_q_matrix(save(text)) == {"q1": ("a",), "q2": ("b",)}


def test_a_q_matrixs_bad_row_is_reported_and_can_be_skipped(save):
    path, told = save("question,a,b\nq1,1,0\nq2,1,2\n"), []
    with pytest.raises(InputError, match=r"line 3, column 'b': .*got '2'"):
        read_q_matrix(path)
    assert read_q_matrix(path, on_bad_rows=told.append) == {"q1": ("a",)}
    assert told[0].startswith("line 3")
    with pytest.raises(InputError, match=r"line 3, column 'a': expected one row for each question"):
        read_q_matrix(save("a,b,c\n1,1,0\n1,0,1\n"))


PIECES = [b",", b"\n", b"\r", b'"', b";", b"\t", b"\0", b"\xff", b"{", b"[", b"-", b"9" * 20, b""]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(PIECES) | st.binary(max_size=3)),
    min_size=1,
    max_size=3,
)


@settings(max_examples=500)
@given(st.sampled_from([*SAVED, *range(len(Q_MATRICES))]), EDITS)
def test_a_damaged_file_is_read_or_refused_clearly(save, sample, edits):
    data = SAVED[sample] if sample in SAVED else Q_MATRICES[sample]
    data = data.encode() if isinstance(data, str) else data
    for share, length, piece in edits:
        at = int(share * len(data))
        data = data[:at] + piece + data[at + length :]
    path = save(data)
    with suppress(InputError):
        assert all(read_q_matrix(path).values())
    try:
        log = read_log(path, skip_bad_rows=True)
    except InputError as error:
        assert str(error).startswith(f"{path}: ")  # noqa: PT017
    else:
        write_log(log, path)
        pd.testing.assert_frame_equal(read_log(path), log)
