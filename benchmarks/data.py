"""Large files: from the upload to the plot in Chromium, and from the command line."""

import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import estimation
from estimation import link
from estimation.editing.templates import TEMPLATES, template
from tests.support.browser import IDLE, ROOT, Dashboard, launch, serving
from tests.support.tables import log_file

from .timing import Timing, once

_TEMPLATE = "constant-velocity-1d"
_REACHES = "end => document.querySelector('#figure .js-plotly-plot').layout.xaxis.range[1] > end"


def _upload(file: Path, rows: int) -> float:
    with serving() as address, sync_playwright() as playwright, launch(playwright) as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        dashboard = Dashboard(page, address).open(f"/data?{link.encode(template(_TEMPLATE))}")
        with page.expect_file_chooser() as asked:
            page.get_by_role("button", name="Choose a file").click()

        def upload() -> None:
            asked.value.set_files(file)
            page.wait_for_function(_REACHES, arg=0.009 * rows)
            page.wait_for_function(IDLE)

        seconds = once(upload)
        assert dashboard.curves("KF")
    return seconds


def _command(file: Path) -> float:
    data = {"file": str(file), "columns": {"x_obs": "y"}}
    experiment = estimation.create(model=TEMPLATES[_TEMPLATE].model, data=data, filters=["kf"])
    toml, out = file.with_suffix(".toml"), file.with_suffix(".out")
    toml.write_text(experiment.to_toml())
    command = [sys.executable, "-m", "estimation", "run", str(toml), "--csv", str(out)]
    return once(lambda: subprocess.run(command, cwd=ROOT, check=True, capture_output=True))


def measure() -> list[Timing]:
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        small.write_bytes(log_file(100_000))
        large.write_bytes(log_file(1_000_000))
        plotted, short, long = _upload(small, 100_000), _command(small), _command(large)
    return [
        Timing("100,000 rows of five columns, from upload to plot", plotted, within=3),
        Timing(
            "A million rows from the command line, with the results written as CSV",
            long,
            "12 times the time of 100,000 rows",
            12 * short,
            at_least=1,
        ),
    ]
