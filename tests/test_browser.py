"""The HTML report in headless Chromium."""

import json
import os
from pathlib import Path

import pytest
from fronts import error, html, on_word
from harness import many, program, spawn, suite
from playwright.sync_api import expect, sync_playwright

HOSTILE = '</pre></script><script>window.pwned=1</script><img src=x onerror="window.pwned=1">\x12\ud800'


@pytest.fixture
def visit():
    """Open reports/report.html. A page may not fetch anything or raise an error."""
    chromium = program(os.environ.get("CHROMIUM", "chromium"))
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def visit(fragment="", width=1280, **options):
            page = browser.new_page(viewport={"width": width, "height": 800}, **options)
            page.on("pageerror", problems.append)
            page.on("request", lambda request: "report.html" in request.url or problems.append(request.url))
            page.goto(Path("reports/report.html").resolve().as_uri() + fragment)
            return page

        yield visit
    assert not problems


@pytest.fixture
def failing(start, run):
    front = start("lists-combined")
    run(front.url)
    return front


@pytest.mark.parametrize("scripts", [True, False])
def test_the_first_screen_answers_and_failures_are_open(failing, visit, scripts):
    page = visit(java_script_enabled=scripts)
    expect(page.locator("h1")).to_have_text("Nonconformant")
    assert [text.split()[1] for text in page.locator(".guarantees .pill").all_inner_texts()] == [
        "pass",
        "fail",
        "pass",
        "pass",
    ]
    facts = page.locator(".facts")
    for part in (failing.url, "koboldcpp/alpha-8b", "UTC", "seed 20", "jobs created", "needs --spend"):
        expect(facts).to_contain_text(part)
    assert facts.bounding_box()["y"] + facts.bounding_box()["height"] < 800
    expect(page.locator(".failure")).to_have_count(1)
    for part in (".expected", ".actual", ".hint", ".curl"):
        expect(page.locator(f".failure {part}")).to_be_visible()
    assert page.locator("#filter").is_visible() == scripts
    page.locator("#clause-colon-model .cases > summary").press("Enter")
    expect(page.locator("#clause-colon-model .case").first).to_be_visible()


def test_an_inconclusive_or_partial_run_is_no_pass(start, run, visit):
    run(start(gateway=lambda request: html(403)).url)
    page = visit()
    expect(page.locator(".verdict")).to_contain_text("This is not a pass")
    expect(page.locator(".verdict.pass, .guarantees .pass")).to_have_count(0)
    run(start().url, "--clause", "colon-model")
    page = visit()
    expect(page.locator("h1")).to_contain_text("partial run")
    expect(page.locator(".guarantees").get_by_text("not checked")).to_have_count(3)


def test_filter_search_and_links(failing, visit):
    page = visit()
    shown = page.locator(".case:visible")
    page.get_by_label("Status").select_option("fail")
    expect(shown.first).to_be_visible()
    assert {case.get_attribute("data-status") for case in shown.all()} == {"fail"}
    page.get_by_label("Search cases").fill("SAME-ID")
    expect(shown).to_have_count(1)
    page.locator('.map a[title^="colon-escaped"]').click()
    expect(page.locator("#case-colon-escaped dl")).to_be_in_viewport()
    expect(visit("#case-dry-run").locator("#case-dry-run dl")).to_be_in_viewport()
    dangling = "[...document.links].filter(link => !document.getElementById(link.hash.slice(1))).length"
    assert page.evaluate(dangling) == 0


def test_the_copied_curl_line_reproduces_a_long_request(start, run, visit):
    front = start("grow-by-default")
    run(front.url, "-k", "fit-long-history-truncated and default")
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    page.locator(".failure .copy").click()
    expect(page.locator(".failure .copy")).to_have_text("Copied")
    Path("replay.sh").write_text(page.evaluate("navigator.clipboard.readText()"))
    assert "PromptExceedsContext" in spawn("sh", "replay.sh").text


@pytest.mark.parametrize("scripts", [True, False])
def test_hostile_text_stays_text(start, run, visit, scripts):
    front = start(gateway=on_word(b"nope", error(200, HOSTILE, HOSTILE)))
    case = {"id": HOSTILE, "clause": "unknown-key", "send": {"horde": {"nope": HOSTILE}}, "expect": "refused"}
    run(front.url, *suite(json.dumps({"cases": [case]})))
    page = visit(java_script_enabled=scripts)
    expect(page.locator(".failure .actual")).to_contain_text("<script>window.pwned=1</script>")
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator("script")).to_have_count(1)
    assert page.evaluate("window.pwned") is None


def test_phone_dark_and_print(failing, visit):
    background = "getComputedStyle(document.body).backgroundColor"
    page = visit(width=360, color_scheme="dark")
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(background) != visit(color_scheme="light").evaluate(background)
    page.emulate_media(media="print")
    expect(page.locator("#filter")).to_be_hidden()
    expect(page.locator(".failure .curl")).to_be_visible()


def test_two_thousand_cases_can_be_searched(start, run, visit):
    run(start().url, *many(2000))
    page = visit()
    page.get_by_label("Search cases").fill("c1999")
    expect(page.locator("#filter output")).to_have_text("1 case")


def test_two_deployments_side_by_side(start, run, cli, visit):
    staging, production = start("dry-run-public"), start()
    run(staging.url, "--out", "staging")
    run(production.url, "--out", "production")
    assert cli("report", "staging/results.json", "production/results.json").code == 0
    page = visit(java_script_enabled=False)
    expect(page.locator("thead th")).to_contain_text(["Clause", staging.url, production.url])
    expect(page.locator("tr.differs")).to_have_count(1)
    expect(page.locator("tr.differs td")).to_contain_text(["fail", "pass"])
