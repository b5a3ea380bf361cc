"""Where each harness keeps its sessions on this machine."""

import os


def _folder(variable: str, default: str) -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or default))


def transcript_folders() -> list[str]:
    claude, codex = _folder("CLAUDE_CONFIG_DIR", "~/.claude"), _folder("CODEX_HOME", "~/.codex")
    return [os.path.join(claude, "projects"), os.path.join(codex, "sessions"), os.path.join(codex, "archived_sessions")]


def opencode_folder() -> str:
    return os.path.join(_folder("XDG_DATA_HOME", "~/.local/share"), "opencode")


def is_opencode_database(name: str) -> bool:
    """Builds outside the release channels write `opencode-<channel>.db`."""
    return name.startswith("opencode") and name.endswith(".db")


def opencode_stores() -> tuple[str, ...]:
    """The user's databases, or else the JSON files of versions before 1.2."""
    folder = opencode_folder()
    if named := os.environ.get("OPENCODE_DB"):
        path = os.path.join(folder, named)
        return (path,) if os.path.isfile(path) else ()
    try:
        names = sorted(filter(is_opencode_database, os.listdir(folder)))
    except OSError:
        return ()
    if not names and os.path.isdir(os.path.join(folder, "storage", "session")):
        return (folder,)
    return tuple(os.path.join(folder, name) for name in names)
