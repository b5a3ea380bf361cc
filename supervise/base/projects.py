"""What the path of a session's folder says of its project. The path may be of any machine, Windows too."""

import re

_SLASH = r"[/\\]"
# Where tools put worktrees inside the repository: Claude Code's `.claude/worktrees/NAME` and its likes.
_WORKTREE_FOLDERS = (
    rf"\.(?:claude|gemini|qwen|kilocode|kilo){_SLASH}worktrees",
    r"\.worktrees",
    r"\.conductor",
    r"\.trees",
)
_INSIDE = re.compile(rf"(.+?){_SLASH}(?:{'|'.join(_WORKTREE_FOLDERS)}){_SLASH}[^/\\]", re.DOTALL)
# `REPO.worktrees/NAME`, `REPO__worktrees/NAME` and `REPO-worktrees/NAME`.
_BESIDE = re.compile(rf"(.*?[^/\\])(?:\.|__|-)worktrees{_SLASH}[^/\\]", re.DOTALL)
# A home, or a folder such as `git-worktrees` or `.claude-worktrees`, holds the worktrees of many repositories.
_NO_REPOSITORY = re.compile(rf"~|/root|.*{_SLASH}(?:(?:home|Users){_SLASH}[^/\\]+|\.[^/\\]*|git|my|agent|claude|codex)")


def outside_worktrees(folder: str) -> str:
    """The repository of a worktree: `shop/.claude/worktrees/113/api` gives `shop`. Any other folder stays."""
    found = _INSIDE.match(folder) or _BESIDE.match(folder)
    if found is None or _NO_REPOSITORY.fullmatch(found[1]):
        return folder
    return found[1]
