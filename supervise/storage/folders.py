"""The folders that are ours in the user's home."""

import os
from contextlib import suppress

import platformdirs

_NAME = "supervise"


def cache_folder() -> str:
    return platformdirs.user_cache_dir(_NAME)


def hook_log() -> str:
    """It quotes sessions, so its folder is the user's alone."""
    folder = platformdirs.user_state_dir(_NAME)
    with suppress(OSError):
        os.makedirs(folder, 0o700, exist_ok=True)
    return os.path.join(folder, "hook.log")


def prices_file() -> str:
    return os.path.join(platformdirs.user_config_dir(_NAME), "prices.toml")


def pages_folder() -> str:
    """For a page that is to be opened although nothing else is written."""
    folder = os.path.join(cache_folder(), "pages")
    with suppress(OSError):
        os.makedirs(folder, 0o700, exist_ok=True)
    return folder
