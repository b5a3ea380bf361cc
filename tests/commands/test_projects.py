import subprocess

import pytest
from stuck_session import line, reply

from supervise.base.projects import outside_worktrees
from supervise.commands.kit.projects import project_of

from kit import as_json, supervise
from runs import write


@pytest.mark.parametrize(
    ("folder", "repository"),
    [
        ("/srv/shop/.claude/worktrees/113", "/srv/shop"),
        ("/srv/shop/.claude/worktrees/113/api/.claude/worktrees/2", "/srv/shop"),
        ("/srv/shop/.worktrees/tax", "/srv/shop"),
        ("/srv/shop.worktrees/tax", "/srv/shop"),
        ("/srv/shop-worktrees/tax", "/srv/shop"),
        (r"C:\work\shop\.claude\worktrees\113", r"C:\work\shop"),
    ],
)
def test_a_worktrees_path_names_its_repository(folder, repository):
    assert outside_worktrees(folder) == repository


@pytest.mark.parametrize(
    "folder",
    [
        "/srv/shop/api",
        "/srv/worktrees/tax",
        "/srv/git-worktrees/tax",
        "/home/dev/.worktrees/tax",
        "/home/dev/.claude-worktrees/shop/tax",
        "/data/.codex/worktrees/a1b2/shop",
        r"C:\Users\dev\.claude\worktrees\tax",
        "/srv/a\0b",
    ],
)
def test_any_other_folder_is_its_own_project(folder):
    assert project_of(folder) == folder


def test_a_submodule_is_its_own_project(tmp_path):
    write(tmp_path, {".git/modules/lib/HEAD": "ref: refs/heads/main\n", "lib/.git": "gitdir: ../.git/modules/lib\n"})
    assert project_of(str(tmp_path / "lib")) == str(tmp_path / "lib")


def test_only_this_machines_sessions_follow_a_git_file(home, tmp_path):
    shop, beside = tmp_path / "shop", tmp_path / "tax"
    subprocess.run(["git", "init", "-q", shop], check=True)
    git = ["git", "-C", shop, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Begin"], check=True)
    subprocess.run([*git, "worktree", "add", "-q", beside], check=True)
    for n, cwd in enumerate((shop, beside, shop / ".claude/worktrees/113"), 1):
        rows = [line("user", 10 * n, {"content": "Go."}), reply(10 * n + 1, {"type": "text", "text": "Done."})]
        rows = [{**row, "sessionId": f"s{n}", "cwd": str(cwd)} for row in rows]
        write(home / ".claude/projects/shop", {f"s{n}.jsonl": rows})

    def projects(*args):
        return {row["project"]: row["sessions"] for row in as_json("usage", "--by", "project", *args)["rows"]}

    assert projects() == {str(shop): 3}
    assert projects("--cwd", shop) == {str(shop): 3}
    assert projects("--cwd", beside) == {str(shop): 1}
    assert projects(home / ".claude/projects") == {str(shop): 2, str(beside): 1}
    assert len(as_json("sessions", "--cwd", shop)) == 3
    assert supervise("sessions").stdout.count(" shop ") == 3
    assert (
        "3 sessions in 2 projects"
        in supervise("round", home / ".claude/projects", "--no-write", "--format", "markdown").stdout
    )
