"""What a search must not open. Harnesses keep their keys beside their sessions, and sources tell files by content."""

import os

from supervise.readers.source import harnesses
from supervise.readers.stores.base import Listing

# Logins, and the settings that may hold keys. No run is kept under these names, wherever the folder has been moved.
_NAMES = {
    *("auth.json", "mcp-auth.json", "oauth.json", "oauth_creds.json", "google_accounts.json", "credentials.json"),
    *("settings.json", "settings.local.json", "config.toml", "models.json"),
    *("mcp.json", "mcp-config.json", "mcp-oauth-config", "mcp-secrets", "shell_snapshots", "shell-snapshots"),
}
_ENDINGS = ("-credentials.json", "-oauth-tokens.json", "-oauth-tokens-v2.json")


def searchable(folder: str, listing: Listing) -> Listing:
    """Of a harness's own folder, only the places of its sessions. Of any other, all but the names that hold keys."""
    own_name = folder.rstrip("/").rpartition("/")[2]
    if own_name.startswith("."):
        kept = {name: listing[name] for up, name in _homes() if os.path.basename(up) == own_name and name in listing}
        if kept:
            return kept
    hidden = _NAMES | {"config.json"} if has_harness_config(folder, listing) else _NAMES
    if "logbook.db" in listing:
        # The logbook counts the sessions whose files it has kept.
        hidden = hidden | {"kept"}
    return {name: kind for name, kind in listing.items() if name not in hidden and not name.endswith(_ENDINGS)}


def has_harness_config(folder: str, listing: Listing) -> bool:
    """Whether its `config.json` is a harness's, which may hold a token. A runner keeps one too, beside its results."""
    if "config.json" not in listing or "result.json" in listing or "trial.log" in listing:
        return False
    folder = folder.rstrip("/")
    dot_name = folder[folder.rfind("/.") :] if "/." in folder else None
    return any(name in listing or up == folder or (dot_name and up.endswith(dot_name)) for up, name in _homes())


def home_endings() -> tuple[str, ...]:
    """How the folders end in which harnesses keep their sessions, on this machine or in a copy of a dot folder."""
    return tuple(f"/{os.path.basename(up)}/{name}" for up, name in _homes())


def _homes() -> list[tuple[str, str]]:
    return [os.path.split(home.replace(os.sep, "/")) for source in harnesses() for home in source.homes()]
