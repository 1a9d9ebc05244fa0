"""The pages in a real browser: Chromium, or Firefox where BROWSER says so."""

import io
import json
import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

from support.fronts import error, html, on_word
from support.harness import ONLY_GUARANTEES, ROOT, one_case, program, spawn, suite
from support.saved import exchange, one_bug

pytestmark = pytest.mark.xdist_group("browser")

FIREFOX = os.environ.get("BROWSER") == "firefox"
HOSTILE = '</pre></script><script>window.pwned=1</script><img src=x onerror="window.pwned=1">`<img src=x>`\x12\ud800'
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


def dead_links(page):
    return page.evaluate(
        "[...document.links].map(link => link.hash).filter(hash => !document.getElementById(hash.slice(1)))"
    )


def test_the_first_screen_says_what_was_tested_and_one_bug_is_one_card(start, run, visit):
    front = start("lists-combined")
    run(front.url, *ONLY_GUARANTEES, "--clause", "chat-served", "--examples", 10)
    check_first_screen(visit(), front.url, has_scripts=True)
    if not FIREFOX:  # Firefox is driven through scripts.
        check_first_screen(visit(java_script_enabled=False), front.url, has_scripts=False)


def check_first_screen(page, url, has_scripts):
    expect(page.locator("h1")).to_have_text("Nonconformant (partial run)")
    for part in (".verdict .target", ".verdict time", "#bugs li", "#unchecked"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    expect(page.locator(".target")).to_contain_text(url)
    expect(page.locator("#about")).not_to_be_in_viewport()
    for part in ("ADR 0021", "builtin:adr", "--suite builtin:front", "seed", "Control", "Job guard"):
        expect(page.locator("#about")).to_contain_text(part)
    expect(page.locator(".cause h3")).to_have_text(["horde.only together with horde.ignore is not refused"])
    for part in (".expected", ".actual", ".request", ".answer", ".again", ".curl"):
        expect(page.locator(f".cause {part}").first).to_be_visible()
    expect(page.locator("#unchecked")).to_contain_text("A plain request is served")
    expect(page.locator(".clause:visible")).to_have_count(5)  # Those that were selected.
    assert page.locator("#filter").is_visible() == has_scripts
    page.locator("#clause-colon-model .cases > summary").press("Enter")
    expect(page.locator("#clause-colon-model .case").first).to_be_visible()


def test_a_front_that_is_down_shows_the_request_and_nothing_green(start, run, visit, monkeypatch):
    monkeypatch.setenv("HORDE_API_KEY", "some-long-key")
    answers = []
    front = start(gateway=lambda request: answers[0] if answers else None)
    run(front.url, *LISTS)
    answers.append(html(403))
    run(front.url, *LISTS)
    page = visit()
    expect(page.locator(".verdict")).to_contain_text("This is not a pass")
    expect(page.locator(".verdict.pass, .pill.pass, .pill.partial")).to_have_count(0)
    expect(page.locator("#options")).to_have_count(0)
    for words in ("GET http", "<title>Sign in", "curl -sS", "Set HORDE_API_KEY"):
        expect(page.locator("#ending")).to_contain_text(words)


def test_a_guarantee_is_not_green_on_a_few_of_its_cases(start, run, visit):
    run(start("unknown-key-ignored").url, "-k", "unknown-top-level-key or colon-escaped")
    page = visit()
    expect(page.locator(".verdict.pass, h3 .pill.pass, #holding")).to_have_count(0)
    expect(page.locator(".verdict.partial")).to_contain_text("selected 5 of")


def test_the_page_of_stored_results_has_their_earlier_failures(cli, visit):
    cli("report", ROOT / "tests/stored/0.7.0/results.json")
    page = visit()
    expect(page.locator(".earlier .cause")).to_have_count(2)
    expect(page.locator(".earlier")).to_contain_text("The ticket is open.")
    assert dead_links(page) == []


def test_the_page_agrees_with_the_gates_exit_code(start, run, visit):
    known = start("dry-run-null")
    run(known.url, *BASELINE, "--update-baseline")
    baseline = Path("known.yaml")
    baseline.write_text(baseline.read_text().replace('reason: ""', "reason: See the ticket.", 1))
    assert run(known.url, *BASELINE).code == 0
    page = visit()
    expect(page.locator(".verdict.warn h1")).to_have_text("Nonconformant (partial run), gate holds")
    expect(page.locator(".cause")).to_contain_text("See the ticket.")

    assert run(start("dry-run-null", "dry-run-streamed").url, *BASELINE).code == 1
    page = visit()
    expect(page.locator(".verdict.fail h1")).to_contain_text("new bug")
    expect(page.locator(".cause > summary .pill")).to_contain_text(["new bug", "known bug"])
    page.locator("#gate").get_by_text("dry-run-streamed[horde.dry_run:false]").click()
    expect(page.locator(".case:target .actual")).to_be_in_viewport()

    assert run(start().url, *BASELINE).code == 1
    page = visit()
    for words in ("1 stale baseline entry", "gate broken", "--update-baseline"):
        expect(page.locator(".verdict.fail")).to_contain_text(words)
    expect(page.locator("#gate")).to_contain_text("public-dry-run: not-refused")


def test_expected_and_actual_differ_and_the_options_stay_in_view(cli, network, visit):
    cli("demo", "--fault", "context-fit-dropped", "-k", "fit-long-history-refused")
    cause = visit().locator(".cause")
    expect(cause.locator(".expected p")).to_contain_text("refused")
    expect(cause.locator(".actual p")).to_contain_text("accepted, and then halted by the job guard")
    expect(cause.locator("pre mark.differs").first).to_contain_text('"context_fit": "grow"')
    expect(cause.locator("pre mark.guard")).to_contain_text('"max_kudos": 1')
    expect(cause.locator(".needs")).to_contain_text(
        "serve --port 10000 --native-port 10001 --fault context-fit-dropped"
    )


def test_a_header_that_matters_is_shown_and_a_heading_stays_short(start, run, visit):
    def ignores_keys_for_one_client(request):
        return error(200, "x", "long " * 200) if "x-client" in request.headers and b"nope" in request.raw else None

    cases = one_case("send: {horde: {nope: 1}}, headers: {X-Client: $model}, expect: refused", "unknown-key")
    run(start(gateway=ignores_keys_for_one_client).url, *cases)
    page = visit()
    expect(page.locator(".cause .request mark.differs")).to_contain_text(["X-Client: "])
    assert page.locator(".cause > summary").bounding_box()["height"] < 60


def test_a_routing_failure_shows_the_workers_side_and_marks_the_option(start, run, keys, visit):
    front = start("trusted-dropped-stream", empty=True)
    run(front.url, *front.own, "-k", "explore-trusted", "--examples", 10)
    page = visit()
    cause = page.locator(".cause")
    expect(cause.locator("h3")).to_have_text("horde.trusted_workers is ignored when the request has stream: true")
    expect(cause.locator(".actual p")).to_contain_text("the untrusted worker")
    expect(cause.locator("ol")).to_contain_text("was handed the job")
    expect(cause.locator(".needs")).to_contain_text("HORDE_SECOND_API_KEY")
    expect(page.locator(".cause .curl")).to_have_count(0)
    expect(page.locator(".curl + .needs").first).to_contain_text("horde-conformance workers --native-url")
    expect(page.locator("#options li:has(.fail) code")).to_have_text(["trusted_workers"])
    page.locator("#bugs a").click()
    expect(cause.locator("h3")).to_be_in_viewport()


def test_a_bug_in_many_rules_agrees_with_the_tally_and_keeps_its_card_short(cli, visit):
    heights = []
    for rules in (1, 30):
        cli("report", one_bug(rules=rules))
        page = visit()
        expect(page.locator(".tally .fail b")).to_have_text(str(rules))
        expect(page.locator(".lead")).to_contain_text(f" {rules} rule")
        expect(page.locator("#bugs li")).to_have_count(1)
        heights.append(page.locator(".cause").bounding_box()["height"])
        shutil.rmtree("reports")
    assert heights[0] == heights[1]


@pytest.mark.parametrize("condition", ["", HOSTILE.replace("\ud800", "")])
def test_a_card_has_a_condition_only_if_the_cause_has_one(cli, visit, condition):
    cli("report", one_bug(condition=condition, when=["stream"], conditions=["a stream"]))
    page = visit()
    expect(page.locator(".cause .condition")).to_have_count(1 if condition else 0)
    expect(page.locator("img")).to_have_count(0)
    assert "stream" not in page.locator(".cause").text_content()


@pytest.mark.parametrize(("when", "label"), [("history", "Earlier"), ("concurrency", "same moment")])
def test_a_card_shows_the_steps_in_order_before_the_request(cli, visit, when, label):
    cli("report", one_bug(exchange("one"), exchange("two"), exchange("last"), when=[when]))
    cause = visit().locator(".cause")
    expect(cause.locator("pre:visible", has_text="POST http")).to_contain_text(["one", "two", "last"])
    expect(cause.locator(".step > summary")).to_contain_text([label] * 2)


def test_a_stream_shows_its_events(start, run, visit):
    run(start("dry-run-streamed").url, "-k", "dry-run-streamed")
    answer = visit().locator(".cause .answer").first
    events = answer.text_content().splitlines()
    assert events[-1] == "data: [DONE]"
    assert sum('"delta"' in event for event in events) > 1
    assert answer.evaluate("pre => pre.scrollHeight <= pre.clientHeight")


def test_a_search_for_a_title_finds_that_rule_first(failing, visit):
    page = visit()
    titles = page.locator(".clause .title").all_text_contents()
    search_and_read_the_top = """title => {
        const field = document.querySelector("input[type=search]");
        field.value = title;
        field.dispatchEvent(new Event("input", { bubbles: true }));
        const shown = [...document.querySelectorAll(".clause .title")].filter(each => each.offsetParent);
        return shown.sort((a, b) => a.offsetTop - b.offsetTop)[0].textContent;
    }"""
    assert len(titles) > 30
    assert [page.evaluate(search_and_read_the_top, title) for title in titles] == titles


def test_search_reads_rules_sources_and_cases(failing, visit):
    page = visit()
    shown, search = page.locator(".case:visible"), page.get_by_role("searchbox")
    search.fill("ADR 0021")
    expect(page.locator(".clause:visible h3")).to_contain_text(["No routing by base URL", "No saved profiles"])
    expect(page.locator("#causes")).to_be_hidden()
    search.fill("never both")
    expect(page.locator(".clause:visible")).to_have_id("clause-only-ignore")
    page.get_by_label("Status").select_option("fail")
    assert set(shown.evaluate_all("cases => cases.map(element => element.dataset.status)")) == {"fail"}
    search.fill("SAME-ID")
    expect(shown).to_have_count(1)
    page.get_by_text("Clear").click()
    search.fill("link")
    expect(page.locator("#filter-note")).to_have_text('Filtered by "link": 0 rules, 0 cases')
    assert dead_links(page) == []


def test_reload_and_back_keep_the_place_the_filter_and_the_open_case(failing, visit):
    page = visit()
    case, search = page.locator("#case-only-with-ignore-streamed"), page.get_by_role("searchbox")
    search.fill("only-with-ignore")
    case.locator("summary").first.click()
    page.evaluate("scrollTo(0, 400)")

    def leave_and_go_back():
        page.goto("about:blank")
        page.go_back()

    def follow_a_link_and_go_back():
        case.locator("a[href^='#cause']").evaluate("link => link.click()")
        expect(page.locator(".cause h3")).to_be_in_viewport()
        page.go_back()

    for leave_and_return in (page.reload, leave_and_go_back, follow_a_link_and_go_back):
        leave_and_return()
        expect(search).to_have_value("only-with-ignore")
        expect(page.locator(".case[open]")).to_have_id("case-only-with-ignore-streamed")
        expect(page.locator("#clause-colon-model")).to_be_hidden()
        assert page.evaluate("scrollY") == 400


def test_a_link_to_a_case_shows_its_rule_and_a_reload_does_not_jump_back_to_it(failing, visit):
    page = visit("#case-colon-escaped")
    expect(page.locator("#case-colon-escaped").get_by_text("The colon is reserved")).to_be_in_viewport()
    expect(page.locator("#case-colon-escaped")).to_contain_text("accepted, then halted by a job guard")
    page.evaluate("scrollTo(0, 100)")
    page.reload()
    expect(page.locator("#case-colon-escaped")).to_have_attribute("open", "")
    assert page.evaluate("scrollY") == 100


def test_focus_stays_visible_and_copied_resets(failing, visit):
    page = visit("#case-only-with-ignore-streamed")
    page.locator("#case-only-with-ignore-streamed > summary").focus()
    for _ in range(6):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(
            "document.activeElement.getBoundingClientRect().top >= document.querySelector('.bar').offsetHeight"
        )
    first, second = page.locator(".cause .copy").first, page.locator("#case-only-with-ignore-streamed .copy").first
    first.click()
    expect(first).not_to_have_text("Copy")
    second.click()
    expect(first).to_have_text("Copy")


def test_the_copied_curl_line_reproduces_a_long_request(listen, run, visit):
    run(listen("grow-by-default").url, "-k", "fit-long-history-truncated and default")
    page = visit() if FIREFOX else visit(permissions=["clipboard-read", "clipboard-write"])
    button = page.locator(".cause .copy:has(+ .curl)")
    button.click()
    expect(button).to_have_text("Copied")
    copied = page.evaluate("getSelection().toString()" if FIREFOX else "navigator.clipboard.readText()")
    Path("replay.sh").write_text(copied)
    assert "PromptExceedsContext" in spawn("sh", "replay.sh").text


def test_hostile_text_stays_text(start, run, cli, visit):
    front = start(gateway=on_word(b"nope", error(200, HOSTILE, HOSTILE)))
    case = {"id": HOSTILE, "clause": HOSTILE, "send": {"horde": {"nope": HOSTILE}}, "expect": "refused"}
    clause = {"id": HOSTILE, "title": HOSTILE, "rule": HOSTILE, "if_through": HOSTILE}
    run(front.url, *suite(json.dumps({"clauses": [clause], "cases": [case]})), "--out", "a")
    for runs in (["a/results.json"] * 2, ["a/results.json"]):
        cli("report", *runs)
        page = visit()
        expect(page.locator(".cause .actual").first).to_contain_text("<script>window.pwned=1</script>")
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
    page.get_by_role("searchbox").fill("colon")
    assert page.get_by_role("searchbox").bounding_box()["width"] > 180


def test_print_has_each_cause_with_its_cases_and_names_a_filter(start, run, visit):
    failed = run(start("dry-run-streamed").url, "-k", "dry-run-streamed or dry-run-escaped").having("fail")
    page = visit()
    text = printed(page)
    assert all(name in text for name in failed)
    assert text.count("curl-sS") == 1 < len(failed)
    page.get_by_role("searchbox").fill("escaped")
    text = printed(page)
    for words in ("Nonconformant", 'Filteredby"escaped":1rule,1case', "dry-run-escaped", "127.0.0.1"):
        assert words in text
    assert failed[0] not in text


def test_many_failures_are_folded_and_search_stays_in_reach(cli, visit):
    cases = [
        {"id": f"c{n}", "clause": "c", "status": "fail" if n < 600 else "pass", "reason": f"r{n // 2}"}
        for n in range(2000)
    ]
    results = {"format": 1, "verdict": "nonconformant", "clauses": [{"id": "c", "status": "fail"}], "cases": cases}
    Path("saved.json").write_text(json.dumps(results))
    cli("report", "saved.json")
    page = visit()
    expect(page.locator(".cause")).to_have_count(300)
    expect(page.locator("details[open]")).to_have_count(3)
    page.get_by_role("searchbox").fill("c1999")
    expect(page.locator(".case:visible")).to_be_in_viewport()


def test_five_deployments_side_by_side(start, run, cli, visit):
    selection = ("--clause", "public-dry-run,no-profiles,model-list,chat-served,only-honoured,one-job,conformance")
    run(start("dry-run-null").url, *selection, "--out", "staging-eu-west")
    run(start("dry-run-false", gateway=on_word(b"dry\\u005f", html(403))).url, *selection, "--out", "b")
    run(start("dry-run-null").url, *selection, "-k", "dry-run", "--out", "c")
    run(start(gateway=lambda request: html(403)).url, *selection, "--out", "d")
    run(start("dry-run-null").url, *selection, "--out", "production-us-east")
    names = ("staging-eu-west", "b", "c", "d", "production-us-east")
    assert cli("report", *(f"{name}/results.json" for name in names)).code == 0
    page = visit()
    expect(page.locator("tr.differs th")).to_have_text([re.compile("public-dry-run")])
    expect(page.locator(".outcome")).to_contain_text(re.compile(r"3\.\sc left 2 rules .*:\s+not selected"))
    assert dead_links(page) == []
    assert set(page.locator(".comparison .name").evaluate_all("all => all.map(e => e.getClientRects().length)")) == {1}

    page.locator("tbody tr").nth(1).evaluate("row => row.scrollIntoView()")
    page.evaluate("scrollBy(0, 100)")
    expect(page.locator("thead th").last).to_be_in_viewport(ratio=1)
    assert page.locator("thead th").last.bounding_box()["y"] >= page.locator(".bar").bounding_box()["height"] - 1

    page.locator("tr.differs td a").first.click()
    expect(page.locator(":target .cause .request")).to_be_in_viewport()
    page.locator("tbody tr", has_text="no-profiles").locator("td a").nth(3).click()
    expect(page.locator(":target").get_by_text("GET http")).to_be_in_viewport()
    assert fits(page)
    assert "5.production-us-east" in printed(page)
    assert fits(visit(width=360))


def test_long_names_do_not_push_a_comparison_off_the_screen(start, run, cli, visit):
    names = [f"{place}_{'horde_chat_front_' * 6}" for place in ("staging", "canary", "production", "fallback")]
    for name in names:
        run(start().url, "--clause", "model-list", "--out", name)
    cli("report", *(f"{name}/results.json" for name in names))
    assert fits(visit())
    assert fits(visit(width=360))


def test_a_comparison_with_a_front_that_was_down_claims_no_agreement(start, run, cli, visit):
    run(start().url, "--clause", "model-list", "--out", "up")
    run(start(gateway=lambda request: html(502)).url, "--clause", "model-list", "--out", "down")
    cli("report", "up/results.json", "down/results.json")
    outcome = visit().locator(".outcome")
    for words in ("Nothing could be compared", "2. down left 1 rule unjudged", "502"):
        expect(outcome).to_contain_text(words)
