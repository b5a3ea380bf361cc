"""Damages a run's files one piece at a time, and checks each figure against the whole run's."""

import random
import re

_BLOCKS = ("orchestration", "decision", "economics", "outcome", "diagnosis")
_COUNT = re.compile(rb'("\w*(?:[tT]okens|input|output|cache\w+|usd)\w*": ?)(\d+(?:\.\d+)?)(?=[,}])')


def damaged_forms(data, seed, each=4):
    """Names and contents of damaged versions of a JSON Lines file. None stands for no file."""
    rng, lines = random.Random(seed), data.splitlines(keepends=True)
    yield "absent", None
    yield "appended twice", data * 2
    for index in rng.sample(range(len(lines)), min(each, len(lines))):
        before, line, after = b"".join(lines[:index]), lines[index], b"".join(lines[index + 1 :])
        half = line[: len(line) // 2]
        yield f"cut in line {index + 1}", before + half
        yield f"line {index + 1} garbled", before + half + b"\n" + after
        yield f"line {index + 1} repeated", before + line + line + after
        yield f"line {index + 1} deleted", before + after
    counts = list(_COUNT.finditer(data))
    for found in rng.sample(counts, min(each, len(counts))):
        yield f"{found[1].decode()} as text", data[: found.start(2)] + b'"?"' + data[found.end(2) :]


def _figures(value, path=""):
    if isinstance(value, dict) and "unavailable" not in value:
        return {key: one for name, inner in value.items() for key, one in _figures(inner, f"{path}.{name}").items()}
    return {path[1:]: value} if isinstance(value, int | float | dict) else {}


def wrong_figures(whole, damaged):
    """Those of a damaged run's report that are neither the true figure nor a floor under it."""
    truth, shown = (_figures({block: report[block] for block in _BLOCKS}) for report in (whole, damaged))
    wrong = {}
    for path, value in shown.items():
        true = truth.get(path)
        # The split by cause is an estimate from the calls that were read.
        if true is None or isinstance(true, dict) or ".usdByCause" in path:
            continue
        if value.get("atLeast", 0) > true + 2e-6 if isinstance(value, dict) else abs(value - true) > 2e-6:
            wrong[path] = value, true
    return wrong
