"""The project that a session counts for: its folder, or for a git worktree its repository."""

import os
from pathlib import Path

from supervise.base.projects import outside_worktrees

_LONGEST_LINK = 4096


def project_of(cwd: str | None) -> str | None:
    """For a session of this machine, as it asks the disk. For any other, use `outside_worktrees`."""
    if not cwd:
        return None
    return outside_worktrees(_repository(Path(cwd)) or cwd)


def _repository(folder: Path) -> str | None:
    """A worktree's `.git` is a file that names a folder, whose `commondir` names the repository's `.git`."""
    if not folder.is_absolute():
        return None
    top = next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)
    if top is None or not (link := _first_line(top / ".git")).startswith("gitdir: "):
        return None
    own = top / link.removeprefix("gitdir: ")
    # A submodule has such a file too, but no `commondir`.
    if not (common := _first_line(own / "commondir")):
        return None
    shared = Path(os.path.normpath(own / common))
    return str(shared.parent if shared.name in (".git", ".bare") else shared)


def _first_line(path: Path) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.readline(_LONGEST_LINK).strip()
    except OSError:
        return ""
