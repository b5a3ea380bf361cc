"""Which files a simple command prints, and which it changes, as far as its words say."""

import re

from supervise.readers.kit.commands import Command, word_set

# Their first operand is a pattern or a script, which may look like a path: `sed -i /tests/d .gitignore`.
_WITH_SCRIPT = word_set("awk egrep fgrep grep jq perl rg sed")
PRINTERS = _WITH_SCRIPT | word_set("base64 cat cut head less more nl sort strings tac tail tr uniq wc")
_CHANGE_ALL = word_set("mv rm tee touch truncate unlink")
_CHANGE_LAST = word_set("cp install ln rsync")
_IN_PLACE = re.compile(r"-[a-zA-Z0-9]{0,4}i|--in-place")


def operands(command: Command) -> list[str]:
    words, found = iter(command.arguments), []
    has_script = command.program not in _WITH_SCRIPT
    for word in words:
        if word in ("-e", "--regexp", "--expression") and command.program in _WITH_SCRIPT:
            has_script = next(words, None) is not None
        elif word.startswith("-") or word.lstrip("+").isdecimal():
            continue
        elif has_script:
            found.append(word)
        else:
            has_script = True
    return found


def printed_files(command: Command) -> list[str]:
    return operands(command) if command.program in PRINTERS and not _edits_in_place(command) else []


def changed_files(command: Command) -> list[str]:
    program, arguments = command.program, command.arguments
    if program in _CHANGE_ALL or _edits_in_place(command):
        return command.outputs + operands(command)
    if program in _CHANGE_LAST:
        return command.outputs + (_after(arguments, "-t") or operands(command)[1:][-1:])
    if program in ("curl", "wget"):
        return command.outputs + _after(arguments, "-o" if program == "curl" else "-O")
    if program == "dd":
        return command.outputs + [word[3:] for word in arguments if word.startswith("of=")]
    return command.outputs


def _edits_in_place(command: Command) -> bool:
    return command.program in ("sed", "perl") and any(map(_IN_PLACE.match, command.arguments))


def _after(arguments: list[str], option: str) -> list[str]:
    return arguments[arguments.index(option) + 1 :][:1] if option in arguments else []
