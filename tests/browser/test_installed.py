import os
import subprocess
import sys
from pathlib import Path

from scripts.browser_driver import run_server
from tests.browser.constants import ADD_TO_REPORT

REPOSITORY_ROOT = Path(__file__).parents[2]


def test_installed_wheel_runs_from_any_directory_and_ignores_local_config(open_session, tmp_path):
    site_directory, working_directory = tmp_path / "site", tmp_path / "anywhere"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site_directory, REPOSITORY_ROOT], check=True)
    (working_directory / ".streamlit").mkdir(parents=True)
    (working_directory / ".streamlit" / "config.toml").write_text(
        "[browser]\ngatherUsageStats = true\n"
    )
    options = {"cwd": working_directory, "env": os.environ | {"PYTHONPATH": str(site_directory)}}
    print_location = [sys.executable, "-c", "import nonstd; print(nonstd.__file__)"]
    assert str(site_directory) in subprocess.check_output(print_location, text=True, **options)

    command = [sys.executable, str(site_directory / "bin" / "nonstd")]
    with run_server(command=command, **options) as server:
        session = open_session("words", server=server)
        assert session.main.locator(".nonstd-text mark").count() > 0
        session.open_page("Attribute")
        session.click_label(ADD_TO_REPORT)
        session.open_page("Report")
        report_path = session.download_file("Download as HTML", tmp_path / "report.html")
        assert "Ron" in report_path.read_text("utf-8")
