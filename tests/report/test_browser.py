"""The pages in a real browser: Chromium, or Firefox where BROWSER says so."""

import io
import json
import os
import re
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

from support.fronts import error, html, on_word
from support.harness import ONLY_GUARANTEES, program, spawn, suite

pytestmark = pytest.mark.xdist_group("browser")

FIREFOX = os.environ.get("BROWSER") == "firefox"
HOSTILE = '</pre></script><script>window.pwned=1</script><img src=x onerror="window.pwned=1">\x12\ud800'
LISTS = ("--clause", "only-ignore", "--clause", "colon-model", "--clause", "chat-served", "--clause", "only-honoured")
BASELINE = ("--baseline", "known.yaml", "-k", "dry-run-value or dry-run-streamed")


@pytest.fixture(scope="module")
def browser():
    path = program("firefox-esr" if FIREFOX else os.environ.get("CHROMIUM", "chromium"))
    with sync_playwright() as playwright:
        if FIREFOX:
            # Playwright cannot follow a page that comes from the back-forward cache. In Chromium it turns that off.
            preferences = {"browser.sessionhistory.max_total_viewers": 0}
            yield playwright.firefox.launch(executable_path=path, channel="moz-firefox", firefox_user_prefs=preferences)
        else:
            # Without a GPU, Chromium would emulate one, at several times the cost of drawing directly.
            arguments = ["--disable-gpu", "--disable-software-rasterizer"]
            yield playwright.chromium.launch(executable_path=path, args=arguments)


@pytest.fixture(scope="module")
def shared_tab(browser):
    """One tab for the tests that need no settings of their own. Opening a tab costs more than most tests do."""
    return browser.new_page()


@pytest.fixture
def visit(browser, shared_tab):
    """Open reports/report.html. A page may not fetch anything or raise an error.

    Each visit replaces the last in the shared tab, unless it has `options` for a browser context of its own.
    """
    problems = []

    def check_request(request):
        if not re.search("report.html|^data:|^about:", request.url):
            problems.append(request.url)

    def note_error(error):
        problems.append(error)

    def watch(page):
        for event, listener in (("request", check_request), ("pageerror", note_error)):
            page.on(event, listener)
            cleanup.callback(page.remove_listener, event, listener)

    def visit(fragment="", width=1280, **options):
        page = shared_tab
        if options:
            page = cleanup.enter_context(browser.new_page(**options))
            watch(page)
        page.goto("about:blank")  # Or a second visit would be a reload, which keeps the filter and the scroll position.
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(Path("reports/report.html").resolve().as_uri() + fragment)
        return page

    with ExitStack() as cleanup:
        watch(shared_tab)
        yield visit
    assert not problems


@pytest.fixture(scope="module")
def saved_pages():
    """The reports of runs that several tests only read, by name."""
    return {}


@pytest.fixture
def failing(start, run, saved_pages):
    """Put the report of a run with failures, passes and skips into reports/. Only the first test makes the run."""
    report = Path("reports/report.html")
    if "failing" in saved_pages:
        report.parent.mkdir()
        report.write_bytes(saved_pages["failing"])
    else:
        run(start("lists-combined").url, *LISTS)
        saved_pages["failing"] = report.read_bytes()


def printed(page):
    """Return the text of the page as it is printed, without white space."""
    text = "".join(sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf())).pages)
    return "".join(text.split())


def fits(page):
    """Return whether the page needs no scrolling sideways."""
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_first_screen_answers_and_failures_are_open(start, run, visit):
    front = start("lists-combined")
    run(front.url, *ONLY_GUARANTEES, "--clause", "chat-served", "--examples", 10)
    check_first_screen(visit(), front.url, has_scripts=True)
    if not FIREFOX:  # Firefox is driven through scripts.
        check_first_screen(visit(java_script_enabled=False), front.url, has_scripts=False)


def check_first_screen(page, url, has_scripts):
    expect(page.locator("h1")).to_have_text("Nonconformant (partial run)")
    expect(page.locator(".guarantees .pill")).to_contain_text(["pass", "fail", "pass", "pass"])
    facts = page.locator(".facts")
    for part in (url, "koboldcpp/alpha-8b", "UTC", "seed 20", "jobs created", "needs --spend"):
        expect(facts).to_contain_text(part)
    box = facts.bounding_box()
    assert box["y"] + box["height"] < 800
    for part in (".expected", ".actual", ".hint", ".curl"):
        expect(page.locator(f".failure {part}").first).to_be_visible()
    assert page.locator("#filter").is_visible() == has_scripts
    page.locator("#clause-colon-model .cases > summary").press("Enter")
    expect(page.locator("#clause-colon-model .case").first).to_be_visible()


def test_a_front_that_is_down_shows_the_request_and_what_to_do(start, run, visit, monkeypatch):
    monkeypatch.setenv("HORDE_API_KEY", "some-long-key")
    run(start(gateway=lambda request: html(403)).url, *LISTS)
    page = visit()
    expect(page.locator(".verdict")).to_contain_text("This is not a pass")
    expect(page.locator(".verdict.pass, .guarantees .pass")).to_have_count(0)
    for words in ("GET http", "<title>Sign in", "curl -sS", "What to do", "Set HORDE_API_KEY"):
        expect(page.locator("#ending")).to_contain_text(words)


def test_a_guarantee_is_not_green_on_a_few_of_its_cases(start, run, visit):
    run(start("unknown-key-ignored").url, "-k", "unknown-top-level-key")
    page = visit()
    expect(page.locator(".guarantees .pill")).to_contain_text(
        ["partly checked", "not checked", "not checked", "not checked"]
    )
    expect(page.locator(".verdict.partial")).to_contain_text("-k unknown-top-level-key selected 4 of")


def test_the_page_agrees_with_the_gates_exit_code(start, run, visit):
    known = start("dry-run-null")
    run(known.url, *BASELINE, "--update-baseline")
    assert run(known.url, *BASELINE).code == 0
    page = visit()
    expect(page.locator(".verdict.warn h1")).to_have_text("Nonconformant (partial run), gate holds")

    assert run(start("dry-run-null", "dry-run-streamed").url, *BASELINE).code == 1
    page = visit()
    expect(page.locator(".failure > summary .pill")).to_contain_text(["new failure", "known failure"])
    page.locator(".verdict.fail").get_by_text("dry-run-streamed[horde.dry_run:false]").click()
    expect(page.locator(".case:target .actual")).to_be_in_viewport()

    assert run(start().url, *BASELINE).code == 1
    verdict = visit().locator(".verdict.fail")
    for words in ("gate broken", "lists 2 cases", "Remove from the baseline: dry-run-streamed[horde.dry_run:null]"):
        expect(verdict).to_contain_text(words)


def test_expected_and_actual_differ_and_the_options_stay_in_view(cli, network, visit):
    cli("demo", "--fault", "context-fit-dropped", "-k", "fit-long-history-refused")
    failure = visit().locator(".failure")
    expect(failure.locator(".expected p")).to_contain_text("refused")
    expect(failure.locator(".actual p")).to_contain_text("accepted, and then halted by the job guard")
    expect(failure.locator("pre mark.differs").first).to_contain_text('"context_fit": "grow"')
    expect(failure.locator("pre mark.guard")).to_contain_text('"max_kudos": 1')
    expect(failure.locator(".needs")).to_contain_text(
        "serve --port 10000 --native-port 10001 --fault context-fit-dropped"
    )


def test_a_routing_failure_shows_the_workers_side(cli, network, visit):
    cli("demo", "--own-workers", "--fault", "trusted-dropped-stream", "-k", "explore-trusted")
    page = visit()
    expect(page.locator(".failure > summary")).to_contain_text("is ignored when the request has `stream: true`")
    expect(page.locator(".failure .expected p")).to_contain_text("worker.role: one of")
    expect(page.locator(".failure .actual p")).to_contain_text('worker.role: "untrusted"')
    expect(page.locator(".facts")).to_contain_text("allowed pairs of values")
    expect(page.locator(".failure ol")).to_contain_text("was handed the job")
    expect(page.locator(".options tr", has_text="trusted_workers").locator(".pill")).to_have_text(
        ["✓ honoured", "✕ not honoured", "✓ honoured", "✓ honoured"]
    )


def test_search_and_filter_find_all_that_match_and_nothing_else(failing, visit):
    page = visit()
    shown, search = page.locator(".case:visible"), page.get_by_label("Search cases")
    skipped = page.locator(".facts a").first
    number = int(skipped.inner_text().split()[0])
    skipped.click()
    expect(shown).to_have_count(number)
    assert number > 10
    page.get_by_label("Status").select_option("fail")
    assert set(shown.evaluate_all("cases => cases.map(element => element.dataset.status)")) == {"fail"}
    search.fill("SAME-ID")
    expect(shown).to_have_count(1)
    page.get_by_text("Clear").click()
    search.fill("link")
    expect(page.locator("#filter output")).to_have_text("0 cases")
    assert page.evaluate("[...document.links].filter(link => !document.getElementById(link.hash.slice(1))).length") == 0


def test_a_link_to_a_case_outlives_a_reload_a_way_back_and_another_search(failing, visit):
    page = visit()
    case, search = page.locator("#case-colon-escaped"), page.get_by_label("Search cases")
    search.fill("colon")
    case.locator("summary").click()
    case.get_by_text("Link to this case").click()

    def leave_and_go_back():
        page.goto("about:blank")
        page.go_back()

    for leave_and_return in (page.reload, leave_and_go_back):
        leave_and_return()
        expect(case.locator("dl")).to_be_in_viewport()
        expect(search).to_have_value("colon")
        expect(page.locator("#clause-only-ignore")).to_be_hidden()
    search.fill("same-id")
    page.evaluate("location.hash = 'case-colon-escaped'")
    expect(case.locator("dl")).to_be_in_viewport()


def test_focus_stays_visible_and_copied_resets(failing, visit):
    page = visit("#case-only-with-ignore-streamed")
    page.locator("#case-only-with-ignore-streamed > summary").focus()
    for _ in range(6):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(
            "document.activeElement.getBoundingClientRect().top >= document.querySelector('.bar').offsetHeight"
        )
    first, second = page.locator(".failure .copy").first, page.locator("#case-only-with-ignore-streamed .copy").first
    first.click()
    expect(first).not_to_have_text("Copy")
    second.click()
    expect(first).to_have_text("Copy")


def test_the_copied_curl_line_reproduces_a_long_request(listen, run, visit):
    run(listen("grow-by-default").url, "-k", "fit-long-history-truncated and default")
    page = visit() if FIREFOX else visit(permissions=["clipboard-read", "clipboard-write"])
    page.locator(".failure .copy").first.click()
    expect(page.locator(".failure .copy").first).to_have_text("Copied")
    copied = page.evaluate("getSelection().toString()" if FIREFOX else "navigator.clipboard.readText()")
    Path("replay.sh").write_text(copied)
    assert "PromptExceedsContext" in spawn("sh", "replay.sh").text


def test_hostile_text_stays_text(start, run, visit):
    front = start(gateway=on_word(b"nope", error(200, HOSTILE, HOSTILE)))
    case = {"id": HOSTILE, "clause": "unknown-key", "send": {"horde": {"nope": HOSTILE}}, "expect": "refused"}
    run(front.url, *suite(json.dumps({"cases": [case]})))
    page = visit()
    expect(page.locator(".failure .actual")).to_contain_text("<script>window.pwned=1</script>")
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator("script")).to_have_count(1)
    assert page.evaluate("window.pwned") is None


def test_a_phone_and_the_dark(failing, visit):
    background = "getComputedStyle(document.body).backgroundColor"
    page = visit(width=360)
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert fits(page)
    if not FIREFOX:
        page.emulate_media(color_scheme="dark")
        dark = page.evaluate(background)
        assert fits(page)
        page.emulate_media(color_scheme="light")
        assert page.evaluate(background) != dark


def test_print_has_every_failing_case_with_its_evidence(start, run, visit):
    failed = run(start("dry-run-streamed").url, "-k", "dry-run-streamed or dry-run-escaped").having("fail")
    text = printed(visit())
    assert all(name in text for name in failed)
    assert text.count("curl-sS") == len(failed) > 1


def test_many_failures_get_an_index_and_search_stays_in_reach(cli, visit):
    cases = [
        {"id": f"c{n}", "clause": "c", "status": "fail" if n < 600 else "pass", "reason": f"r{n // 2}"}
        for n in range(2000)
    ]
    results = {"format": 1, "verdict": "nonconformant", "clauses": [{"id": "c", "status": "fail"}], "cases": cases}
    Path("saved.json").write_text(json.dumps(results))
    cli("report", "saved.json")
    page = visit()
    expect(page.locator(".index li")).to_have_count(300)
    expect(page.locator("details[open]")).to_have_count(3)
    expect(page.get_by_label("Search cases")).to_be_in_viewport()
    page.get_by_label("Search cases").fill("c1999")
    expect(page.locator(".case:visible")).to_be_in_viewport()


def test_five_deployments_side_by_side(start, run, cli, visit):
    selection = ("--clause", "public-dry-run", "--clause", "no-profiles", "--clause", "model-list")
    run(start("dry-run-null").url, *selection, "--out", "a")
    run(start("dry-run-false", gateway=on_word(b"dry\\u005f", html(403))).url, *selection, "--out", "b")
    run(start("dry-run-null").url, *selection, "-k", "dry-run", "--out", "c")
    run(start(gateway=lambda request: html(403)).url, *selection, "--out", "d")
    run(start("dry-run-null").url, *selection, "--out", "e")
    assert cli("report", *(f"{name}/results.json" for name in "abcde")).code == 0
    page = visit(width=1920)
    expect(page.locator("tr.differs th")).to_contain_text(["public-dry-run"])
    expect(page.locator("tr.differs")).to_have_count(1)
    expect(page.locator("thead th").nth(2)).to_contain_text("The front violates public-dry-run")
    page.locator("tr.differs td a").first.click()
    behind = page.locator(".behind").first
    expect(behind).to_be_in_viewport()
    for words in ("dry-run-value[horde.dry_run:", "Expected", "Actual"):
        expect(behind).to_contain_text(words)
    assert fits(page)
    text = printed(page)
    assert "1.a/results.json" in text
    assert "5.e/results.json" in text
    assert fits(visit(width=360))
