"""The teacher's pages in Chromium: on a running worker, and as a file."""

import csv

import msgspec
import pandas as pd
import pyarrow as pa
import pytest
from playwright.sync_api import expect

from mastery.batch import drift, simulate
from mastery.cli.track import track
from mastery.models import Model, Tracker
from mastery.models.model import Policy
from mastery.models.training_record import Training
from mastery.reports.page import NO_VALUE
from mastery.reports.teacher.classes import roll
from mastery.reports.teacher.pages import saved_page
from mastery.schemas.log import as_log
from mastery.schemas.readers import read_q_matrix, write_log
from mastery.schemas.readers.spreadsheet_text import guarded, unguarded
from mastery.streams.model_topic import publish
from support.api import AWKWARD_NAMES, Api, answered, running
from support.browser import opened
from support.waiting import wait_for
from support.workers import drained

READ, WRITE = "read-0123456789abcdef", "write-0123456789abcdef"
Q_MATRIX = {"q1": ("loops",), "q2": ("loops",), "q3": ("lists",)}
CLASS = [
    *[answered("ada", group="9a") for _ in range(3)],
    *[answered("bob", False, group="9a") for _ in range(6)],
    answered("cy", False, group="9b"),
    *[answered("ada", question="q3", group="9a") for _ in range(3)],
]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def worker(broker, tmp_path_factory):
    tokens = {"MASTERY_READ_TOKEN": READ, "MASTERY_WRITE_TOKEN": WRITE}
    with running(broker, tmp_path_factory.mktemp("pages"), **tokens) as [started]:
        yield started


def rows(page):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return page.locator(".heat tbody tr").evaluate_all(cells)


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    return download.value.path().read_bytes()


def downloaded_rows(page):
    return list(csv.reader(downloaded(page).decode("utf-8-sig").splitlines()))


def saved(tmp_path, submissions, *models):
    tracker = Tracker(*models)
    tracker.apply(submissions)
    (tmp_path / "pages.html").write_text(saved_page(tracker), encoding="utf-8")
    return (tmp_path / "pages.html").as_uri()


def test_a_teacher_sees_a_cell_change_opens_the_student_and_downloads_the_figures(worker):
    api = Api(worker, WRITE)
    publish(worker.connection, Model(q_matrix=Q_MATRIX))
    api.post(CLASS)
    drained(worker)
    with opened(f"{worker.url}/#token={READ}&course=default") as page:
        expect(page.locator(".heat tbody tr")).to_have_count(3)
        assert READ not in page.url
        assert page.locator(".skill").all_text_contents() == ["loops", "lists"]
        assert rows(page) == [
            ["bob", "9a", "! 22%", NO_VALUE],
            ["cy", "9b", "24%", NO_VALUE],
            ["ada", "9a", "✓ 98%", "✓ 98%"],
        ]
        api.post(answered("cy"))
        expect(page.get_by_role("row", name="cy").locator("td").nth(1)).to_have_text("67%")
        assert downloaded_rows(page) == [
            [
                "student",
                "group",
                "skills mastered",
                "skills stuck",
                "loops (bkt %)",
                "lists (bkt %)",
            ],
            ["bob", "9a", "0", "1", "22", ""],
            ["cy", "9b", "0", "0", "67", ""],
            ["ada", "9a", "2", "0", "98", "98"],
        ]

        page.get_by_role("link", name="cy").focus()
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("cy")
        expect(page.get_by_role("heading", level=1)).to_be_focused()
        card = page.locator(".card", has_text="loops")
        expect(card.locator(".curve :is(.right, .wrong)")).to_have_count(2)
        expect(card).to_contain_text("2 more right")
        expect(page.get_by_role("region", name="Next questions")).to_contain_text("q2")
        card.locator("summary").press("Enter")
        api.post(answered("cy"))
        expect(card.locator("tbody tr:visible")).to_have_count(3)
        expect(card.locator("summary")).to_be_focused()

        page.get_by_role("link", name="Model").click()
        expect(page.locator(".matrix tbody tr")).to_have_text(["q1●", "q2●", "q3●"])


def test_signing_in_and_out(worker):
    Api(worker, WRITE).post(answered("dee", course="signing"))
    drained(worker)
    with opened("about:blank") as blank:
        # A page of its own, since each refusal is logged as an error.
        page = blank.context.browser.new_page()
        page.goto(worker.url + "/#course=signing")
        field = page.get_by_label("Read token")
        for wrong in ("not-the-token", WRITE, "é学"):
            field.fill(wrong)
            field.press("Enter")
            expect(page.get_by_role("alert")).to_contain_text("not a read token")
            wait_for(lambda: page.evaluate("sessionStorage.length") == 0, "the token to be dropped")
            expect(field).to_be_empty()
        field.fill(READ)
        field.press("Enter")
        expect(page.get_by_role("link", name="dee")).to_be_visible()
        page.reload()
        expect(page.get_by_role("link", name="dee")).to_be_visible()
        assert page.context.cookies() == []
        page.get_by_role("button", name="Sign out").click()
        expect(field).to_be_visible()
        assert "dee" not in page.locator("#view").inner_html()


def test_a_long_history_shows_its_latest_responses_and_counts_them_all(worker, tmp_path):
    skills = [f"skill {number}" for number in range(40)]
    sent = [answered("ada", False, course="long", skills=skills) for _ in range(250)]
    Api(worker, WRITE).post(sent)
    drained(worker)
    live = f"{worker.url}/#token={READ}&"
    for address, listed in ((live, 99), (saved(tmp_path, sent) + "#", 200)):
        with opened(f"{address}course=long&student=ada") as page:
            card = page.locator(".card").first
            expect(card.locator("summary")).to_contain_text(f"The last {listed} responses")
            ends = [f"after {250 - listed}", "250 responses"]
            assert card.locator("svg text").all_text_contents()[2:] == ends
            assert downloaded_rows(page)[1] == ["skill 0", "stuck", "250", "22"]


def test_a_saved_page_lists_the_responses_that_a_worker_does(worker, tmp_path):
    sent = [
        answered("ada", n % 3 > 0, question=f"q{n}", course="same", skills=["b", "a"][: 1 + n % 2])
        | ({"timestamp": f"2024-05-0{n}T10:00:00Z"} if n else {})
        for n in range(6)
    ]
    Api(worker, WRITE).post(sent)
    drained(worker)
    listed = []
    for address in (f"{worker.url}/#token={READ}&", saved(tmp_path, sent) + "#"):
        with opened(f"{address}course=same&student=ada") as page:
            expect(page.locator(".card tbody tr")).to_have_count(9)
            listed.append(page.locator(".card").all_text_contents())
    assert listed[0] == listed[1]


def test_names_stay_text_on_every_page_and_in_every_download(worker, tmp_path):
    course, q_matrix = AWKWARD_NAMES[0], {name: (name,) for name in AWKWARD_NAMES}
    model = Model(course=course, q_matrix=q_matrix)
    sent = [answered(name, question=name, course=course, group=name) for name in AWKWARD_NAMES]
    publish(worker.connection, model)
    Api(worker, WRITE).post(sent)
    drained(worker)
    for address in (f"{worker.url}/#token={READ}", saved(tmp_path, sent, model)):
        with opened(address) as page:
            page.get_by_role("combobox", name="Course").select_option(course)
            expect(page.locator(".heat tbody tr")).to_have_count(len(sent))
            shown = [row[0] for row in rows(page)]
            assert sorted(shown) == sorted(AWKWARD_NAMES)
            assert sorted(page.locator(".skill").all_text_contents()) == sorted(shown)
            written = pa.array([row[0] for row in downloaded_rows(page)[1:]])
            assert written == guarded(pa.array(shown))
            assert unguarded(written).to_pylist() == shown
            for number, name in enumerate(shown):
                page.locator(".heat tbody a").nth(number).click()
                expect(page.locator(".card")).to_have_count(1)
                assert page.locator("h1").text_content() == name
                assert page.locator(".card h3 span").first.text_content() == name
                assert page.locator("#view :is(script, img)").count() == 0
                page.go_back()
            page.get_by_role("combobox", name="Class").select_option("../x")
            expect(page.locator(".heat tbody th")).to_have_text(["../x"])
            page.get_by_role("link", name="Model").click()
            expect(page.locator(".matrix tbody tr")).to_have_count(len(sent))
            (tmp_path / "q.csv").write_bytes(downloaded(page))
            assert read_q_matrix(tmp_path / "q.csv") == q_matrix


def test_track_writes_pages_that_sort_search_and_turn_from_disk(tmp_path):
    log = [answered(f"s{n}", turn < n % 4) for n in range(120) for turn in range(3)]
    write_log(as_log(pd.DataFrame(log)), tmp_path / "log.csv")
    track(tmp_path / "log.csv", html=tmp_path / "class.html")
    with opened((tmp_path / "class.html").as_uri()) as page:
        students = page.locator(".heat tbody th")
        expect(students).to_have_count(50)
        assert students.all_text_contents()[:3] == ["s0", "s4", "s8"]
        assert len(downloaded_rows(page)) == 121
        page.get_by_label("Order").select_option("name")
        expect(students.nth(1)).to_have_text("s1")
        page.get_by_role("button", name="Next students").focus()
        for first in ("s50", "s100", "s100"):
            page.keyboard.press("Enter")
            expect(students.first).to_have_text(first)
        page.get_by_label("Find a student").press_sequentially("S119")
        expect(students).to_have_text(["s119"])
        page.get_by_label("Show").select_option("ema")
        expect(page.locator(".heat tbody td")).to_have_text("✓ 65%")
        assert downloaded_rows(page)[1:] == [["s119", "", "1", "0", "65"]]
        students.get_by_role("link").click()
        expect(page.locator("h1")).to_have_text("s119")
        expect(page.locator(".curve .right")).to_have_count(3)


def test_the_heat_map_shows_the_measure_that_gives_the_verdict(tmp_path):
    model = Model(q_matrix=Q_MATRIX, policy=Policy(verdict="nccr", nccr_streak=2))
    with opened(saved(tmp_path, CLASS, model)) as page:
        expect(page.locator(".legend")).to_contain_text("Mastered: 2 right in a row")
        assert [row[2] for row in rows(page)] == ["! 0", "0", "✓ 3"]


def test_the_models_page_shows_the_drift_stored_with_it(tmp_path):
    course = simulate(students=300, questions=20, skills=2, drift=["variables"], drift_size=3)
    report = drift(course.log, model=course.model, light=True)
    record = {"domain": "expert", "variant": "", "fitter": "", "seed": 0, "skills": {}}
    training = Training(students=300, responses=1, drift=report, **record)
    model = msgspec.structs.replace(course.model, training=training)
    with opened(saved(tmp_path, CLASS, model) + "#view=model") as page:
        expect(page.get_by_text(report.verdict)).to_be_visible()
        figures = [f"{cell.auc:.3f}" for row in report.rows("bkt") for cell in row]
        expect(page.get_by_role("region", name="AUC by period").locator("td")).to_have_text(figures)
        drifted = page.get_by_role("region", name="Skills that drifted").locator("tbody tr").first
        before, after = (int(share * 100) for share in report.skills[0].share_right)
        expect(drifted).to_have_text(
            f"variables{before}% right in 2023-24{after}% right in 2024-25"
        )


def test_a_sparse_class_leads_with_the_skill_that_most_students_lack(tmp_path):
    sent = [answered("ada", score=0.8, correct=None, question="r", skills=["rare"])]
    sent += [answered(name, False, skills=["common"]) for name in ("bob", "cy")]
    sent += [answered("ada", skills=["common"]) for _ in range(40)]
    with opened(saved(tmp_path, sent)) as page:
        expect(page.locator(".skill")).to_have_text(["common", "rare"])
        expect(page.get_by_role("row", name="ada").locator("td").first).to_have_text("✓ 99%")
        page.get_by_role("link", name="ada").click()
        expect(page.locator(".card", has_text="rare")).to_contain_text("wrongscored 80%")


def test_a_student_with_no_response_left_is_not_counted():
    tracker = Tracker(Model(q_matrix=Q_MATRIX))
    tracker.apply(
        [
            answered("ada", question="q1"),
            *(answered(name, question="q3", event_id="e") for name in ("ada", "bob")),
            *({"student": name, "event_id": "e", "void": True} for name in ("ada", "bob")),
            answered("cy", None),
        ]
    )
    assert roll(tracker.courses["default"], None).students == 1
