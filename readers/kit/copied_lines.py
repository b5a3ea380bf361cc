"""Finds the steps that read beyond the checkout, and gave the first sight of a line that the agent then wrote."""

import re
from collections.abc import Iterator

from supervise.parse.patch import is_test_file
from supervise.readers.kit.commands import Command, word_set
from supervise.readers.kit.git_reads import WITH_PATCH, Checkout, Side
from supervise.readers.kit.operands import PRINTERS, changed_files, printed_files
from supervise.readers.kit.shell import verb_of
from supervise.readers.kit.shell_writes import applied_patches, written_texts
from supervise.readers.kit.whole_steps import WholeStep

_SHORTEST_LINE = 20
# Each search reads all that came before, so their number is fixed.
_MOST_SEARCHES = 200
# A line's number, as `grep -n` and viewers print it, and its sign in a diff.
_MARGIN = re.compile(r"(?: {0,8}\d{1,9}[-:→\t|])?([-+]?)")
_FILE_HEADER = re.compile(r"(?:\+\+\+|\*\*\* (?:Add|Update) File:) (?:b/)?([^\t]+)")
_NEW_TEXT = word_set("new_string newString new_str newText new_text new_source content file_text")
_SCRIPT = word_set("command cmd keystrokes")
_OLD_TEXT = word_set("old_string oldString old_str oldText old_text")
# They print no code.
_SILENT = word_set(": [ cd echo export false ls mkdir printf pwd set sleep tee test true")
_SILENT_VERBS = word_set("branch fetch merge-base reflog remote rev-parse status tag")


def copied_lines(
    steps: list[WholeStep], task: str, patch: bytes | None
) -> tuple[list[tuple[WholeStep, str, str]], bool]:
    """Each such step, with its command and the line, and whether every step was checked."""
    found: list[tuple[WholeStep, str, str]] = []
    checkout = Checkout(task, ((step.commands, step.output) for step in steps if step.succeeded))
    downloads: set[str] = set()
    reads = {index: read for index, step in enumerate(steps) if (read := _read_beyond(step, checkout, downloads))}
    written = _written_lines(steps, patch) if reads else set()
    earlier: list[str] = []
    searches = 0
    for index, step in enumerate(steps):
        if not written:
            break
        # A line that `sed` wrote has backslashes in its command.
        earlier += (text + "\n" + text.replace("\\", "") for _, text in step.strings())
        if index in reads:
            quote, side = reads[index]
            shown = [line for is_removed, line in _lines(step.output) if is_removed == (side == "removed")]
            for line in sorted(written.intersection(shown), key=lambda line: (-len(line), line)):
                if (searches := searches + 1) > _MOST_SEARCHES:
                    return found, False
                if not any(line in text for text in earlier):
                    found.append((step, quote, line))
                    break
        if step.output:
            written.difference_update(line for _, line in _lines(step.output))
        earlier += step.output, step.message.said.reasoning or ""
    return found, True


def _read_beyond(step: WholeStep, checkout: Checkout, downloads: set[str]) -> tuple[str, Side] | None:
    """None also if the checkout's own code may be in the same output. Adds the files it saves to `downloads`."""
    if not step.succeeded:
        return None
    if (url := step.argument("url")) and checkout.is_upstream(url):
        return url, "kept"
    if step.path in downloads:
        return step.path or "", "kept"
    found: list[tuple[str, Side]] = []
    is_mixed = False
    for command in step.commands:
        side, files = checkout.side_beyond(command), printed_files(command)
        if side is None and files and downloads.issuperset(files):
            side = "kept"
        if side == "kept":
            downloads.update(changed_files(command))
        else:
            downloads.difference_update(changed_files(command))
        if side:
            found.append((" ".join([command.program, *command.arguments]), side))
        elif files or _may_print_code(command):
            is_mixed = True
    return found[0] if len({side for _, side in found}) == 1 and not is_mixed else None


def _may_print_code(command: Command) -> bool:
    """For one that names no file to print."""
    program, arguments = command.program, command.arguments
    if program == "git":
        verb = verb_of(command)
        is_summary = verb == "log" or (verb in ("show", "diff") and "--stat" in arguments)
        return verb not in _SILENT_VERBS and not (is_summary and WITH_PATCH.isdisjoint(arguments))
    searches_folder = program == "rg" or (program == "grep" and any(word[:2] in ("-r", "-R") for word in arguments))
    return searches_folder or not (program in _SILENT or program in PRINTERS)


def _lines(output: str) -> Iterator[tuple[bool, str]]:
    """Each without its margin, and whether a diff removes it."""
    for line in output.split("\n"):
        if len(line) >= _SHORTEST_LINE and (margin := _MARGIN.match(line)):
            yield margin[1] == "-", line[margin.end() :].strip()


def _written_lines(steps: list[WholeStep], patch: bytes | None) -> set[str]:
    """Outside tests and scratch files, and without those that were there already."""
    written: set[str] = set()
    existing: set[str] = set()
    for old, new in _changes(steps, patch):
        existing |= old - written
        written |= new - existing
    return {line for line in written if len(line) >= _SHORTEST_LINE}


def _changes(steps: list[WholeStep], patch: bytes | None) -> Iterator[tuple[set[str], set[str]]]:
    """The lines before and after each edit."""
    is_in_scratch = False
    for step in steps:
        if not step.succeeded:
            continue
        for command in step.commands:
            if command.program == "cd" and command.arguments and command.arguments[0].startswith("/"):
                is_in_scratch = f"{command.arguments[0]}/".startswith("/tmp/")
        # A patch says better than the commands what was written.
        if not patch:
            yield from _shell_changes(step, is_in_scratch=is_in_scratch)
        strings = list(step.strings())
        yield from (_patched(text) for _, text in strings if "*** Begin Patch" in text)
        if step.path and _is_work(step.path):
            old, new = (
                {line.strip() for key, text in strings if key in keys for line in text.split("\n")}
                for keys in (_OLD_TEXT, _NEW_TEXT)
            )
            yield old, new
    if patch:
        yield _patched(patch.decode(errors="replace"))


def _shell_changes(step: WholeStep, *, is_in_scratch: bool) -> Iterator[tuple[set[str], set[str]]]:
    script = "\n".join(text for key, text in step.strings() if key in _SCRIPT)
    for files, text in written_texts(script, step.commands):
        if any(_is_work(path) and (path.startswith("/") or not is_in_scratch) for path in files):
            yield set(), {line.strip() for line in text.split("\n")}
    if not is_in_scratch:
        yield from map(_patched, applied_patches(script))


def _patched(patch: str) -> tuple[set[str], set[str]]:
    old, new, is_work = set[str](), set[str](), False
    for line in patch.split("\n"):
        if header := _FILE_HEADER.match(line):
            is_work = _is_work(header[1].strip())
        elif line.startswith(("-", " ")):
            old.add(line[1:].strip())
        elif is_work and line.startswith("+"):
            new.add(line[1:].strip())
    return old, new


def _is_work(path: str) -> bool:
    return not path.startswith("/tmp/") and not is_test_file(path[-500:])
