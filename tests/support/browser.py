"""The real dashboard in a real browser."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
IDLE = """() => document.querySelector('#figure .js-plotly-plot')?.layout?.meta
    && !('busy' in document.body.dataset) && !document.querySelector('.dash-graph--pending')"""
# Plotly drops a click that comes just after a redraw, and a resize redraws a moment later.
_STILL = f"() => ({IDLE})() && !('resizing' in document.documentElement.dataset)"
CURVES = """() => document.querySelector('#figure .js-plotly-plot')._fullData.map(
    trace => ({name: trace.name, axis: trace.yaxis,
        y: Array.from(trace.y ?? [], y => y === y ? y : null)}))"""


@contextmanager
def started(*arguments, command=(sys.executable, "app.py"), cwd=ROOT, **options):
    """Starts the dashboard as a user would, and gives its address and its process."""
    line = [*command, "--no-browser", *(arguments or ("--port", "0"))]
    with subprocess.Popen(line, cwd=cwd, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0].rstrip("/"), process
        finally:
            process.kill()


@contextmanager
def serving(*arguments, **options):
    with started(*arguments, **options) as (address, _):
        yield address


def launch(playwright):
    """The system's Chromium if there is one, else Playwright's own."""
    found = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
    return playwright.chromium.launch(
        executable_path=os.environ.get("CHROMIUM") or next(filter(None, found), None),
        args=["--disable-background-networking", "--disable-component-update", "--disable-sync"],
    )


class Dashboard:
    """A page, with its console errors and its requests to other hosts collected in `faults`."""

    def __init__(self, page, address):
        self.page, self.address, self.faults = page, address, []
        page.on("console", lambda m: m.type == "error" and self.faults.append(m.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("request", self._check)

    def _check(self, request):
        if not request.url.startswith((self.address, "data:", "blob:")):
            self.faults.append(f"outside request to {request.url}")

    def open(self, link=""):
        self.page.goto(link if link.startswith("http") else self.address + (link or "/"))
        return self.settle()

    def settle(self):
        """Waits until nothing has been asked or drawn for three looks in a row."""
        for _ in range(3):
            self.page.wait_for_timeout(40)
            self.page.wait_for_function(_STILL, timeout=30_000)
        return self

    def widget(self, name):
        return self.page.locator(f"[id='{json.dumps({'widget': name}, separators=(',', ':'))}']")

    def type(self, name, text):
        self.widget(name).fill(text)
        self.widget(name).press("Enter")
        return self.settle()

    def choose(self, name, label):
        widget = self.widget(name)
        if widget.locator("input[type=radio]").count():
            widget.get_by_label(label, exact=True).check()
        else:
            widget.click()
            self.page.get_by_role("option", name=label, exact=True).last.click()
        return self.settle()

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).first.click()
        return self.settle()

    def follow(self, label):
        self.page.get_by_role("link", name=label, exact=True).first.click()
        return self.settle()

    def upload(self, label, name, content):
        """Presses a button that asks for a file, and gives it one."""
        before = self.page.url
        with self.page.expect_file_chooser() as asked:
            self.page.get_by_role("button", name=label).first.click()
        asked.value.set_files({"name": name, "mimeType": "text/plain", "buffer": content})
        self.page.wait_for_function("before => location.href !== before", arg=before)
        return self.settle()

    def grab(self, name):
        """Presses the mouse on a slider's handle, and returns where that is."""
        box = self.widget(f"{name}~").get_by_role("slider").bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        return x, y

    def drag(self, name, pixels):
        x, y = self.grab(name)
        self.page.mouse.move(x + pixels, y, steps=5)
        self.page.mouse.up()
        return self.settle()

    def curves(self, name=None):
        return [curve for curve in self.page.evaluate(CURVES) if name in (None, curve["name"])]

    def axis_range(self, axis):
        return self.page.evaluate(
            f"document.querySelector('#figure .js-plotly-plot')._fullLayout.{axis}.range"
        )

    def text(self, live):
        return self.page.locator(f"[data-live='{live}']").text_content()

    def problem(self, name):
        return self.page.locator(f"[data-problem='{name}']").text_content()

    def link(self, containing):
        """The address, once it holds this text."""
        self.page.wait_for_function("text => location.href.includes(text)", arg=containing)
        return self.page.evaluate("location.href")

    def download(self, label):
        self.page.locator("summary", has_text="Download").click()
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=label, exact=True).click()
        return Path(started.value.path()).read_bytes()
