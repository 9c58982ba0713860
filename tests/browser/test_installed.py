import subprocess
import sys

from tests.support.browser import ROOT, Dashboard, serving


def test_a_wheel_serves_the_dashboard_from_anywhere(browser, tmp_path, monkeypatch):
    def python(*arguments):
        subprocess.run([sys.executable, "-m", *arguments], check=True, capture_output=True)

    python("build", "--no-isolation", "--outdir", tmp_path, ROOT)
    site = tmp_path / "site"
    python("pip", "install", "--no-deps", "--no-index", "--target", site, *tmp_path.glob("*.whl"))
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {
        "bin",
        "estimation",
    }

    monkeypatch.setenv("PYTHONPATH", str(site))
    with (
        serving(command=[site / "bin" / "filterlab"], cwd=tmp_path) as address,
        browser.new_page() as page,
    ):
        dashboard = Dashboard(page, address).open()
        assert address.startswith("http://127.0.0.1:")
        assert dashboard.curves("EKF")
        assert dashboard.faults == []
