"""The folders that are ours in the user's home."""

import os
from contextlib import suppress

from platformdirs.unix import Unix

# The XDG folders, on macOS and Windows too.
_FOLDERS = Unix("supervise")
# Files, or a round's folders.
_PAGES_KEPT = 50


def cache_folder() -> str:
    return _FOLDERS.user_cache_dir


def hook_log() -> str:
    """It quotes sessions, so its folder is the user's alone."""
    folder = _FOLDERS.user_state_dir
    with suppress(OSError):
        os.makedirs(folder, 0o700, exist_ok=True)
    return os.path.join(folder, "hook.log")


def prices_file() -> str:
    return os.path.join(_FOLDERS.user_config_dir, "prices.toml")


def pages_folder() -> str:
    """For a page that is to be opened although nothing else is written. The oldest there make room for it."""
    import shutil

    folder = os.path.join(cache_folder(), "pages")
    with suppress(OSError):
        os.makedirs(folder, 0o700, exist_ok=True)
        for old in sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime_ns)[_PAGES_KEPT:]:
            (shutil.rmtree if old.is_dir(follow_symlinks=False) else os.unlink)(old.path)
    return folder
