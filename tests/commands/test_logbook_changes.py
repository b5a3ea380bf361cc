"""After any order of changes to a harness's files, with a look after each, the total is that of the whole files."""

import pytest
from changing_files import SAMPLES, Change, files_of, random_changes

from kit import as_json, known

FIGURES = ("calls", "tokensIn", "tokensOut", "cacheRead", "cacheWrite", "allInUsd")


def total(home, *args):
    found = as_json("usage", *args, HOME=home)["total"]
    return {name: known(found[name]) for name in FIGURES}


def whole_total(sample, home):
    files = files_of(sample, home)
    files.apply(Change("write", tuple(range(len(files.pieces)))))
    return total(home, files.folder)


def total_after(files, changes):
    for change in changes:
        files.apply(change)
        found = total(files.home)
    return found


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_total_is_that_of_the_whole_files(sample, tmp_path):
    whole, files = whole_total(sample, tmp_path / "whole"), files_of(sample, tmp_path / "changing")
    changes = random_changes(sample, len(files.pieces))
    assert total_after(files, changes) == pytest.approx(whole, abs=1e-5), changes
    everything = tuple(range(len(files.pieces)))
    assert total_after(files, [Change("delete", everything), Change("drop cache")]) == pytest.approx(whole, abs=1e-5)
