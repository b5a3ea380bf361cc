"""Which commands read beyond a checkout: another branch, a commit that only another branch lists, or GitHub."""

import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

from supervise.readers.kit.commands import Command, word_set
from supervise.readers.kit.shell import verb_of

# Which lines of a command's output come from beyond: those that a diff in it removes, or all the others.
Side: TypeAlias = Literal["removed", "kept"]

# Commits are known by as many digits as git prints at least.
_DIGITS = 7
_COMMIT = re.compile(r"\b[0-9a-f]{7,40}\b")
_LISTED = re.compile(r"^[ *|\\/]{0,40}(?:\d{1,9}[:-])?(?:commit )?([0-9a-f]{7,40})\b", re.MULTILINE)
_CURRENT_BRANCH = re.compile(r"(?:On branch |\(HEAD -> )(\w+)")
_BRANCH = re.compile(r"main|master|(?:refs/)?(?:remotes/)?origin/.+")
_GITHUB = re.compile(r"(?:https?://)?(?:(?:www|api|raw|patch-diff)\.)?github(?:usercontent)?\.com/(\S+)")
_EVERYWHERE = word_set("--all --branches --remotes --reflog")
WITH_PATCH = word_set("-p -u --patch")
# They print commits of the checkout's own.
_OWN_HISTORY = word_set("annotate blame commit")


def commits_in(text: str) -> set[str]:
    return {commit[:_DIGITS] for commit in _COMMIT.findall(text)}


class Checkout:
    """What a whole run shows of which commits and branches are its own. `task` is all that it was told."""

    def __init__(self, task: str, steps: Iterable[tuple[list[Command], str]]) -> None:
        self._named_pages = {_page(path) for path in _GITHUB.findall(task)}
        self._branches: set[str] = set()
        own, elsewhere = commits_in(task), set[str]()
        for commands, output in steps:
            gits = [command for command in commands if command.program == "git"]
            if gits and (current := _CURRENT_BRANCH.search(output)):
                self._branches.add(current[1])
            if any(self._lists_own(command, elsewhere, own) for command in gits):
                own |= commits_in(output)
            elif any(map(self._lists_elsewhere, gits)):
                elsewhere.update(commit[:_DIGITS] for commit in _LISTED.findall(output))
        self._foreign = elsewhere - own

    def side_beyond(self, command: Command) -> Side | None:
        """None unless it prints code from beyond the checkout."""
        if command.program in ("curl", "wget"):
            return "kept" if any(map(self.is_upstream, command.arguments)) else None
        if command.program == "gh":
            return "kept" if command.arguments[:2] == ["pr", "diff"] or command.arguments[:1] == ["api"] else None
        verb = verb_of(command) if command.program == "git" else None
        if verb == "diff":
            return self._side_of_diff(_revisions(command, verb))
        if verb == "show" or (verb == "log" and WITH_PATCH.intersection(command.arguments)):
            is_beyond = any(map(self._is_foreign, _tips(command, verb))) or self._lists_elsewhere(command)
            return "kept" if is_beyond else None
        return None

    def is_upstream(self, url: str) -> bool:
        found = _GITHUB.match(url)
        return found is not None and _page(found[1]) not in self._named_pages

    def _side_of_diff(self, revisions: list[str]) -> Side | None:
        """`git diff main` adds the agent's own lines, and removes the branch's."""
        first = revisions[0] if revisions else ""
        old, *rest = re.split(r"\.\.\.?", first) if ".." in first else revisions or [""]
        if rest and self._is_foreign(rest[0]):
            return "kept"
        return "removed" if self._is_foreign(old) and "..." not in first else None

    def _is_foreign(self, revision: str) -> bool:
        name = _name(revision)
        return self._is_other_branch(name) or (bool(_COMMIT.fullmatch(name)) and name[:_DIGITS] in self._foreign)

    def _is_other_branch(self, name: str) -> bool:
        return name not in self._branches and bool(_BRANCH.fullmatch(name))

    def _lists_elsewhere(self, command: Command) -> bool:
        verb = verb_of(command)
        if verb != "log":
            return verb == "reflog"
        is_of_branch = any(self._is_other_branch(_name(tip)) for tip in _tips(command, verb))
        return is_of_branch or not _EVERYWHERE.isdisjoint(command.arguments)

    def _lists_own(self, command: Command, elsewhere: set[str], own: set[str]) -> bool:
        verb = verb_of(command)
        if verb != "log":
            return verb in _OWN_HISTORY
        tips = (tip[:_DIGITS] for tip in _tips(command, verb))
        return not self._lists_elsewhere(command) and all(tip in own or tip not in elsewhere for tip in tips)


def _page(path: str) -> str:
    return re.sub(r"\.(?:diff|patch)$", "", path.partition("#")[0].rstrip("/.,;:)>]'\"`"))


def _name(revision: str) -> str:
    """`main` in `main~2:pay.py`."""
    return re.split(r"[:~^]", revision, maxsplit=1)[0]


def _revisions(command: Command, verb: str) -> list[str]:
    """Paths with no `--` before them are among these."""
    words = iter(command.arguments[command.arguments.index(verb) + 1 :])
    found = []
    for word in words:
        if word == "--":
            break
        if word in ("-S", "-G", "-n", "--grep", "--author", "--not"):
            next(words, None)
        elif not word.startswith("-"):
            found.append(word)
    return found


def _tips(command: Command, verb: str) -> list[str]:
    """The revisions whose history it shows: `main` in `HEAD..main`, and both in `HEAD...main`."""
    ranges = _revisions(command, verb)
    return [tip for one in ranges for tip in (one.split("...") if "..." in one else [one.rpartition("..")[2]])]
