import gc
import os
import runpy
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("kit")
pytest_plugins = ["servers"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# As in the command: looking for cyclic garbage at the usual rate takes much of the time.
gc.set_threshold(50_000, 20, 20)
# A script's background job ignores Ctrl-C, and so would the commands that the tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The frozen price list, for this process and for those that it starts.
_FROZEN_PRICES = Path(__file__).with_name("frozen_prices")
runpy.run_path(str(_FROZEN_PRICES / "sitecustomize.py"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_FROZEN_PRICES), os.environ.get("PYTHONPATH")]))

_USERS_OWN = ("XDG_", "CLAUDE", "CODEX", "OPENCODE", "AWS_", "AZURE_", "GOOGLE_", "STORAGE_", "SUPERVISE_", "NO_COLOR")


def pytest_collection_finish():
    """What has been imported by now is never garbage, so it need not be looked through again."""
    gc.freeze()


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty home and working folder, so that no test sees the real user's sessions, keys or history."""
    folder = tmp_path_factory.mktemp("home")
    for name in os.environ:
        if name.startswith((*_USERS_OWN, "OTEL_", "COPILOT_", "GEMINI_", "PI_CODING_")) or name == "SOURCE_DATE_EPOCH":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("SUPERVISE_DEBUG", "1")
    monkeypatch.chdir(folder)
    return folder
