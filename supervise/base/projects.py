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
# VS Code's `REPO.worktrees/NAME`, and workmux's `REPO__worktrees/NAME`.
_BESIDE = re.compile(rf"(.*?[^/\\])(?:\.|__)worktrees{_SLASH}[^/\\]", re.DOTALL)
# Tools also keep worktrees in the user's home, where the path does not lead to the repository.
_HOME = re.compile(rf"/root|.*{_SLASH}(?:home|Users){_SLASH}[^/\\]+|~")


def outside_worktrees(folder: str) -> str:
    """The repository of a worktree: `shop/.claude/worktrees/113/api` gives `shop`. Any other folder stays."""
    found = _INSIDE.match(folder) or _BESIDE.match(folder)
    if found is None or _HOME.fullmatch(found[1]):
        return folder
    return found[1]
