"""Removing or cutting any artifact never raises, and never changes a figure without a gap or a finding."""

import random
import re
import shutil
from pathlib import Path

import pytest

import supervise as library

from kit import FIXTURES, SAMPLE_ROUND, figures, report, rollout, transcript

SAMPLES = {
    "loops": lambda copy: copy(SAMPLE_ROUND / "rep-0") / "runs/acme__ledger-1000/SUP-STEER",
    "claude-code": lambda copy: transcript(copy(FIXTURES / "claude-code/folder-2.1.75")),
    "codex": lambda copy: rollout(copy(FIXTURES / "codex/v1-0.128.0")),
}


def numbers(value, path=""):
    """Every measured number and flag in a report's blocks."""
    if isinstance(value, dict) and "unavailable" not in value:
        return {key: n for name, inner in value.items() for key, n in numbers(inner, f"{path}.{name}").items()}
    return {path: value} if isinstance(value, int | float) else {}


def caveats(result):
    return {*result["gaps"], *(finding["message"] for finding in result["findings"])}


def damaged_forms(data, rng):
    """No file, an empty one, one cut anywhere, and one cut between two lines."""
    line_ends = [found.end() for found in re.finditer(b"\n", data[:-1])]
    cuts = [0, *rng.sample(range(len(data)), min(4, len(data))), *rng.sample(line_ends, min(4, len(line_ends)))]
    return [None, *(data[:cut] for cut in cuts)]


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_no_figure_changes_in_silence(tmp_path, sample):
    run, rng = sample(lambda folder: shutil.copytree(folder, tmp_path / "copy")), random.Random(1)
    whole, silent = report(run), []
    folder = run if run.is_dir() else run.parent
    for path in [*sorted(filter(Path.is_file, folder.rglob("*"))), *tmp_path.glob("copy/patches/acme__ledger*")]:
        data = path.read_bytes()
        for form in damaged_forms(data, rng):
            path.unlink() if form is None else path.write_bytes(form)
            try:
                result = library.report(run).model_dump(mode="json")
            except library.SuperviseError:
                assert path == run
                continue
            before, after = numbers(figures(whole)), numbers(figures(result))
            changed = [key for key in after if before.get(key, after[key]) != after[key]]
            # Cut where an agent may really stop, a transcript is simply the session as it then stood.
            is_between_turns = path == run and result["outcome"]["supStatus"] == "completed"
            is_after_cut_off_reply = form and b'"max_tokens"' in form.splitlines()[-1]
            if changed and not (is_between_turns or is_after_cut_off_reply) and not caveats(result) - caveats(whole):
                silent.append((path.name, form and len(form), changed))
        path.write_bytes(data)
    assert silent == []
