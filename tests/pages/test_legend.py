"""Every mark is explained, and rows can be told apart."""

import pytest

from supervise.commands.kit.settings import resolve_settings
from supervise.commands.runs import RunFilter, list_runs
from supervise.render.kit.legend import marks_in
from supervise.render.kit.screen import Screen, Terminal
from supervise.render.kit.values import TextCell, TextTable
from supervise.render.round.runs_list import runs_list

from kit import FIXTURES, SAMPLE_ROUND


def test_a_legend_has_only_the_marks_that_are_shown():
    assert marks_in("Why? ~/shop costs $3, in plan/a") == []
    assert [words.split()[0] for words in marks_in("≥ ~$0.12  ?  n/a  ✓ 1/1 +1?")] == [
        *("~", "≥", "?", "n/a", "✓", "2/3", "+1?")
    ]


@pytest.mark.parametrize("colour", [True, False])
def test_a_table_explains_its_marks_and_where_its_other_rows_are(colour):
    screen = Screen(Terminal(80, 24, colour))
    screen.table(TextTable(["Name", "Cost"], [[TextCell("a"), TextCell("?")]], more=13))
    screen.legend()
    assert screen.text.splitlines()[-2:] == ["and 13 more: --format json lists them all", "? unknown"]


@pytest.mark.parametrize("folder", [SAMPLE_ROUND, FIXTURES / "inspect/arms"], ids=["folders", "samples"])
def test_no_path_of_a_run_is_cut(folder, monkeypatch):
    monkeypatch.chdir(FIXTURES.parent)
    runs = list_runs(str(folder), resolve_settings({}), RunFilter(), None)
    opening, *lines = runs_list(runs, None, Terminal(80, 24, False), with_legend=False).splitlines()
    start = f"{FIXTURES.parent}/{opening.removeprefix('Each path begins with ')}"
    assert [start + line.split()[0] for line in lines[1:] if line[0] != " "] == [run.run_ref for run in runs]
    assert max(map(len, lines)) <= 80
