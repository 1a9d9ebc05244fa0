"""Takes the pictures in this folder from real runs on loopback, in about three minutes.

It needs the test extra and Chromium. With a folder as its argument, it leaves the runs' reports there.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from horde_conformance import reference_front
from horde_conformance.reference.deployment import serving

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "tests"))

from support.plain_front import plain_front  # noqa: E402

WIDTH = 1280
MARGIN = 8
# Each picture runs from the top of its page to the end of this element.
LAST_ELEMENTS = {
    "guarantees": "#warnings",
    "default": "#options",
    "two-bugs": "#cause-1",
    "down": "#ending",
    "comparison": "tbody tr:nth-child(8)",
}
PORT = 18400
TWO_BUGS = ["trusted-workers:seed+stream", "public-dry-run:tools"]


def command(folder: Path, *arguments: str, **variables: str) -> None:
    words = [sys.executable, "-m", "horde_conformance", *arguments]
    subprocess.run(words, cwd=folder, env=os.environ | variables, check=False)


def make_reports(folder: Path) -> None:
    with serving((plain_front(), PORT)) as [url]:
        command(folder, "run", url, "--guarantees", "--out", "guarantees")
    with reference_front(port=PORT + 1, limits=True) as front:
        command(folder, "run", front.url, "--out", "default")
    with reference_front(TWO_BUGS, port=PORT + 2, native_port=PORT + 3, empty=True) as front:
        keys = {"HORDE_API_KEY": front.api_key, "HORDE_SECOND_API_KEY": front.second_api_key}
        options = ["--native-url", front.native_url, "--own-workers", "--rate", "0"]
        command(folder, "run", front.url, *options, "--out", "two-bugs", **keys)
    command(folder, "run", f"http://127.0.0.1:{PORT + 4}", "--out", "down")
    with reference_front("lists-combined", port=PORT + 5) as front:
        command(folder, "run", front.url, "--rate", "0", "--out", "canary")
    runs = [f"{name}/results.json" for name in ("default", "canary", "guarantees", "down")]
    command(folder, "report", *runs, "--out", "comparison")


def take_pictures(folder: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which(os.environ.get("CHROMIUM", "chromium")))
        page = browser.new_page(viewport={"width": WIDTH, "height": 800})
        for name, selector in LAST_ELEMENTS.items():
            page.goto((folder / name / "report.html").as_uri())
            bottom = page.locator(selector).evaluate("element => element.getBoundingClientRect().bottom")
            clip = {"x": 0, "y": 0, "width": WIDTH, "height": bottom + MARGIN}
            page.screenshot(path=HERE / f"{name}.png", full_page=True, clip=clip)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        reports = Path(sys.argv[1] if len(sys.argv) > 1 else temporary).resolve()
        make_reports(reports)
        take_pictures(reports)
