import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from mootcourt.storage.reviews import read_reviews
from tests.rows import rows
from tests.scripted_server import prompt_of
from tests.web.world import HOSTILE

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", *OFFLINE])


@pytest.fixture
def page(browser, viewer_url):
    """A script error or a breach of the content security policy fails the test."""
    complaints = []
    with browser.new_context(base_url=viewer_url) as context:
        opened = context.new_page()
        opened.on("pageerror", complaints.append)
        opened.on("console", lambda said: "Content Security Policy" in said.text and complaints.append(said.text))
        yield opened
    assert complaints == []


def test_from_a_run_to_a_diff_to_a_flipped_row_whose_label_is_corrected(runs, page, store):
    page.goto("/")
    page.get_by_role("link", name="Optimisation").click()
    page.locator(".lineage tr:not(.rejected) a.open").first.click()
    expect(page.locator(".sides td.good")).to_have_count(1)
    flipped = page.locator("tr:has(a.open)", has_text="fixed").first
    response = flipped.locator("a.open").inner_text()
    flipped.get_by_text("fixed").click()
    expect(page.locator(".quote").first).to_have_text(response)
    expect(page.locator(".turn .pill")).to_have_text("bad")
    page.locator(".chips a", has_text="helpdesk@1").last.click()
    expect(page.locator(".turn .pill")).to_have_text("good")
    page.get_by_label("Note").fill("The gold label is wrong.")
    page.get_by_role("button", name="Good").click()
    expect(page.get_by_text("saved", exact=True)).to_be_visible()
    assert [(case.response, case.label, case.note) for case in (each.case for each in read_reviews(store))] == [
        (response, "good", "The gold label is wrong.")
    ]


def test_the_queue_is_worked_by_keyboard_alone(runs, page, store):
    def press(key, place):
        page.keyboard.press(key)
        expect(page.get_by_text(f"Number {place} in the queue")).to_be_visible()
        page.wait_for_load_state()

    page.goto(f"/runs/{runs['label']}/review")
    press("g", 2)
    press("j", 3)
    page.keyboard.press("n")
    page.keyboard.type("big gap")
    page.keyboard.press("Escape")
    press("b", 4)
    assert [(case.label, case.note) for case in (each.case for each in read_reviews(store))] == [
        ("good", None),
        ("bad", "big gap"),
    ]
    press("ArrowLeft", 3)
    page.keyboard.press("x")
    expect(page.get_by_text("saved", exact=True)).to_have_count(0)
    assert [case.label for case in (each.case for each in read_reviews(store))] == ["good"]


def test_a_note_typed_after_the_label_is_saved(runs, page, store):
    page.goto(f"/runs/{runs['label']}/row?row=1")
    page.keyboard.press("b")
    expect(page.get_by_text("saved", exact=True)).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("n")
    page.keyboard.type("late")
    with page.expect_response(lambda reply: reply.request.method == "PUT"):
        page.keyboard.press("Escape")
    assert [(case.label, case.note) for case in (each.case for each in read_reviews(store))] == [("bad", "late")]


def test_next_stays_within_the_filter_that_a_row_was_opened_from(runs, page):
    page.goto(f"/runs/{runs['label']}/rows?show=wrong")
    first, second = page.locator("a.open").all_text_contents()[:2]
    assert int(second) > int(first) + 1
    page.locator("a.open").first.click()
    page.get_by_text("Next").click()
    expect(page.get_by_role("heading", name=f"Row {second} of")).to_be_visible()


def test_a_label_that_was_not_saved_says_so_and_stays(runs, page):
    page.goto(f"/runs/{runs['label']}/review")
    page.context.set_offline(True)
    page.keyboard.press("g")
    expect(page.get_by_role("status")).to_contain_text("Not saved")
    expect(page.get_by_text("Number 1 in the queue")).to_be_visible()


def test_the_list_follows_a_job_as_it_runs(court, server, page):
    page.goto("/")
    expect(page.get_by_text("No runs yet")).to_be_visible()
    seen = Event()

    def hold_the_last_row(body):
        if "Answer 2." in prompt_of(body):
            seen.wait(60)

    server.reply = hold_the_last_row
    with ThreadPoolExecutor() as thread:
        thread.submit(court.label, rows(3), method="single", concurrency=1)
        expect(page.get_by_text("2 of 3")).to_be_visible()
        seen.set()
    expect(page.get_by_text("done")).to_be_visible()


def test_markup_in_a_row_is_shown_and_not_run_in_the_viewer_or_a_report(runs, page, moot):
    moot("report", runs["odd"], "--out", "report.html")
    for address in (f"/runs/{runs['odd']}/row?row=1", Path("report.html").absolute().as_uri()):
        page.goto(address)
        assert HOSTILE in page.locator(".quote").all_text_contents()
        assert page.evaluate("window.hacked") is None
        assert page.locator(".card").first.evaluate("card => getComputedStyle(card).borderTopWidth") == "1px"
