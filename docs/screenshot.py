"""Makes docs/report.png from a run of the demo. It needs the test extra and Chromium."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

with tempfile.TemporaryDirectory() as out, sync_playwright() as playwright:
    demo = [sys.executable, "-m", "horde_conformance", "demo", "--fault", "colon-suffix-stripped", "--out", out]
    subprocess.run(demo, check=False)
    browser = playwright.chromium.launch(executable_path=shutil.which(os.environ.get("CHROMIUM", "chromium")))
    page = browser.new_page(viewport={"width": 1200, "height": 1180})
    page.goto(Path(out, "report.html").as_uri())
    page.screenshot(path=Path(__file__).with_name("report.png"))
