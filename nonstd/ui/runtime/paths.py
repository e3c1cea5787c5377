"""The location of app.py and pages/. The launcher imports this module without Streamlit."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parents[2]
_INSTALLED_DIRECTORY = _PACKAGE_DIRECTORY / "dashboard"

# Inside the package when it is installed from a wheel, and beside it in a checkout.
DASHBOARD_DIRECTORY = (
    _INSTALLED_DIRECTORY if _INSTALLED_DIRECTORY.exists() else _PACKAGE_DIRECTORY.parent
)
