"""Where opencode keeps its stores."""

import os
from contextlib import suppress

from supervise.readers.source import home_folder
from supervise.readers.stores.base import Store
from supervise.readers.stores.kept import local_store


def is_opencode_database(name: str) -> bool:
    """Builds outside the release channels write `opencode-<channel>.db`."""
    return name.startswith("opencode") and name.endswith(".db")


def holds_json_store(store: Store, folder: str) -> bool:
    """Versions before 1.2 keep JSON files in place of a database."""
    return store.list(f"{folder}/storage/session") is not None


def stores_in(store: Store, folder: str) -> list[str]:
    """A data folder's databases, or else the folder itself if it holds JSON files."""
    listing = store.list(folder) or {}
    databases = [f"{folder}/{name}" for name in sorted(listing) if is_opencode_database(name)]
    return databases or ([folder] if "storage" in listing and holds_json_store(store, folder) else [])


def data_folder() -> str:
    return os.path.join(home_folder("XDG_DATA_HOME", "~/.local/share"), "opencode")


def user_stores() -> list[str]:
    if named := os.environ.get("OPENCODE_DB"):
        return list(filter(local_store().stamp, [os.path.join(data_folder(), named)]))
    with suppress(OSError):
        return stores_in(local_store(), data_folder())
    return []
