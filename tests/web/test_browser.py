import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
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


@contextmanager
def visitor(browser, viewer_url):
    """A script error or a breach of the content security policy fails the test."""
    complaints = []
    with browser.new_context(base_url=viewer_url) as context:
        opened = context.new_page()
        opened.on("pageerror", complaints.append)
        opened.on("console", lambda said: "Content Security Policy" in said.text and complaints.append(said.text))
        yield opened
    assert complaints == []


@pytest.fixture
def page(browser, viewer_url):
    with visitor(browser, viewer_url) as opened:
        yield opened


def stored(store):
    return [(review.case.label, review.case.note) for review in read_reviews(store)]


def press(page, key):
    """A key that leads to another page, or loads this one again."""
    with page.expect_event("load"):
        page.keyboard.press(key)


def write_note(page, text):
    page.keyboard.press("n")
    page.keyboard.type(text)
    page.keyboard.press("Escape")


def test_from_a_run_to_a_diff_to_a_flipped_row_whose_label_is_corrected(runs, page, store):
    page.goto("/")
    page.get_by_role("link", name="Optimisation").click()
    page.locator(".lineage tr:not(.rejected) a.open").first.click()
    expect(page.locator(".sides td.good").first).to_be_visible()
    flipped = page.locator("tr:has(a.open)", has_text="fixed").first
    response = flipped.locator("a.open").inner_text()
    flipped.get_by_text("fixed").click()
    expect(page.locator(".quote").first).to_have_text(response)
    expect(page.locator(".turn .pill")).to_have_text("bad")
    compared = page.locator(".card", has_text="compared with")
    expect(compared.locator(".pill")).to_have_text("good")
    compared.get_by_role("link").click()
    expect(page.locator(".turn .pill")).to_have_text("good")
    page.get_by_label("Note").fill("The gold label is wrong.")
    page.get_by_role("button", name="Good").click()
    expect(page.get_by_text("saved", exact=True)).to_be_visible()
    assert [review.case.response for review in read_reviews(store)] == [response]
    assert stored(store) == [("good", "The gold label is wrong.")]


def test_two_reviewers_at_once_lose_nothing(runs, page, browser, viewer_url, store):
    with visitor(browser, viewer_url) as other:
        for each in (page, other):
            each.goto(f"/runs/{runs['label']}/review")
        first = page.url
        assert other.url != first
        write_note(page, "rude")
        press(page, "b")
        assert page.url not in (first, other.url)
        other.goto(first)
        press(other, "g")
    assert stored(store) == [("bad", "rude"), ("good", None)]


def test_back_shows_the_row_just_left_and_undo_restores_what_was_there(runs, page, store):
    page.goto(f"/runs/{runs['label']}/review")
    first = page.url
    write_note(page, "big gap")
    press(page, "b")
    expect(page.get_by_role("status")).to_contain_text("saved as bad")
    expect(page.get_by_label("Note")).to_have_value("")
    page.go_back()
    expect(page.get_by_text("saved", exact=True)).to_be_visible()
    assert page.url == first
    press(page, "g")
    assert stored(store) == [("good", "big gap")]
    press(page, "z")
    assert (page.url, stored(store)) == (first, [("bad", "big gap")])
    press(page, "x")
    assert stored(store) == []
    press(page, "z")
    assert stored(store) == [("bad", "big gap")]


def test_words_typed_outside_the_note_label_nothing_and_are_kept(runs, page, store):
    page.goto(f"/runs/{runs['label']}/review?queue=random")
    page.keyboard.type("bad grammar, big bug")
    page.keyboard.press("Escape")
    press(page, "ArrowRight")
    press(page, "ArrowLeft")
    page.reload()
    expect(page.get_by_label("Note")).to_have_value("bad grammar, big bug")
    assert stored(store) == []


def test_several_criteria_are_marked_by_keyboard(runs, page, store):
    page.goto(f"/runs/{runs['marks']}/review")
    page.keyboard.press("3")
    press(page, "5")
    (review,) = read_reviews(store)
    assert review.answers == {"label": "bad", "support": "contradicted", "clarity": "5"}


def test_a_note_typed_after_the_label_is_saved(runs, page, store):
    page.goto(f"/runs/{runs['label']}/row?row=1")
    press(page, "b")
    with page.expect_response(lambda reply: reply.request.method == "PUT"):
        write_note(page, "late")
    assert stored(store) == [("bad", "late")]


def test_next_stays_within_the_filter_that_a_row_was_opened_from(runs, page):
    page.goto(f"/runs/{runs['label']}/rows?show=wrong")
    first, second = page.locator("a.open").all_text_contents()[:2]
    assert int(second) > int(first) + 1
    page.locator("a.open").first.click()
    page.get_by_text("Next").click()
    expect(page.get_by_role("heading", name=f"Row {second} of")).to_be_visible()


def test_a_label_that_was_not_saved_says_so_in_view_and_can_be_sent_again(runs, page, store):
    page.set_viewport_size({"width": 400, "height": 300})
    page.goto(f"/runs/{runs['label']}/review")
    first = page.url
    page.context.set_offline(True)
    page.keyboard.press("g")
    expect(page.get_by_role("status")).to_contain_text("Not saved")
    expect(page.get_by_role("status")).to_be_in_viewport()
    assert page.url == first
    page.context.set_offline(False)
    press(page, "g")
    assert stored(store) == [("good", None)]


def test_the_list_follows_a_job_as_it_runs_while_a_link_has_focus(court, server, page):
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
        page.keyboard.press("Tab")
        page.locator("a.open").focus()
        seen.set()
    expect(page.get_by_text("done")).to_be_visible()
    expect(page.locator("a.open")).to_be_focused()


def test_markup_in_a_row_is_shown_and_not_run_in_the_viewer_or_a_report(runs, page, moot):
    moot("report", runs["odd"], "--out", "report.html")
    for address in (f"/runs/{runs['odd']}/row?row=1", Path("report.html").absolute().as_uri()):
        page.goto(address)
        assert HOSTILE in page.locator(".quote").all_text_contents()
        assert page.evaluate("window.hacked") is None
        assert page.locator(".card").first.evaluate("card => getComputedStyle(card).borderTopWidth") == "1px"


# The words of each element that is hidden, cut short, or beyond the edge. A stacked table's cells name themselves.
LOST = """() => [...document.querySelectorAll("main *:not(svg *, .stacks thead, .stacks thead *)")].filter((each) =>
    [...each.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim()) && (
        !each.checkVisibility() || each.getBoundingClientRect().right > innerWidth
        || (each.matches(".clamp") && each.scrollHeight > each.clientHeight))
).map((each) => each.textContent)"""


def test_a_report_loses_nothing_in_print_or_on_a_phone(runs, page, moot):
    for subject in ("helpdesk", runs["label"], runs["methods"], runs["rank"]):
        moot("report", subject, "--out", "report.html", "--rows", 1)
        page.goto(Path("report.html").absolute().as_uri())
        page.set_viewport_size({"width": 680, "height": 900})  # A4, less its margins
        page.emulate_media(media="print")
        assert page.evaluate(LOST) == [], subject
        expect(page.locator(".legend i").first).to_have_css("print-color-adjust", "exact")
        page.set_viewport_size({"width": 360, "height": 700})
        page.emulate_media(media="screen")
        page.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
        assert page.evaluate(LOST) == [], subject
