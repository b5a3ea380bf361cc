"""The folders that are ours in the user's home."""

import os
from contextlib import suppress


def _user_folder(variable: str, default: str) -> str:
    return os.path.join(os.environ.get(variable) or os.path.expanduser(default), "supervise")


def cache_folder() -> str:
    return _user_folder("XDG_CACHE_HOME", "~/.cache")


def hook_log() -> str:
    """It quotes sessions, so its folder is the user's alone."""
    folder = _user_folder("XDG_STATE_HOME", "~/.local/state")
    with suppress(OSError):
        os.makedirs(folder, 0o700, exist_ok=True)
    return os.path.join(folder, "hook.log")


def prices_file() -> str:
    return os.path.join(_user_folder("XDG_CONFIG_HOME", "~/.config"), "prices.toml")


def pages_folder() -> str:
    """For a page that is to be opened although nothing else is written."""
    folder = os.path.join(cache_folder(), "pages")
    with suppress(OSError):
        os.makedirs(folder, 0o700, exist_ok=True)
    return folder
