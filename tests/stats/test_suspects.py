"""Suspect passes, the instances that a comparison needs, and what the output opens with."""

import shlex

import pytest

import supervise as library
from supervise.base.measured import Unavailable, missing
from supervise.documents.comparison import ErrorCount, FailureCount
from supervise.render.round.failures import failures
from supervise.stats.cells import cell_of
from supervise.stats.rollups import roll_up_cells

from kit import as_json, supervise
from runs import plain, write

UNCHECKED = missing("no steps")


@pytest.fixture
def round_of(tmp_path):
    """Each arm is a letter for each instance: a pass that is clean, suspect or unchecked, or a failure."""
    cell = cell_of(library.report(plain(tmp_path)))

    def run(arm, number, letter):
        own = {
            "arm": arm,
            "instance_id": str(number),
            "failure_category": "rubric_miss" if letter == "f" else "passed",
            "suspect": UNCHECKED if letter == "u" else letter == "s",
            "findings": ["answer-lookup"] * (letter == "s"),
        }
        return cell.model_copy(update=own)

    return lambda **arms: roll_up_cells([run(arm, *one) for arm in arms for one in enumerate(arms[arm])], None, "a")


def test_a_win_that_rests_on_suspect_passes_says_so(round_of):
    rollup = round_of(a="ccffffffff", b="cccccccccc", c="ccccssssss")
    assert rollup.arms["c"].suspect_passes == 6
    assert rollup.arms["c"].success_rate_without_suspects == 0.4
    assert [one.holds_without_suspects for one in rollup.comparisons] == [True, False]
    assert library.compare(rollup).arms == rollup.arms
    for text in (library.render_markdown(rollup), library.render_html(rollup)):
        assert text.count("does not hold if suspect passes count as failures") == 1
        assert "c has 6 suspect passes of 10" in text
        assert "b has 0" not in text


def test_unchecked_passes_make_a_floor(round_of):
    rollup = round_of(a="cfffffffff", b="ssssssssuc", c="uuuuuuuuuc", d="uuuuuuuuuu")
    assert rollup.arms["b"].suspect_passes == Unavailable("1 of 10 passes could not be checked", 8)
    assert isinstance(rollup.arms["b"].success_rate_without_suspects, Unavailable)
    assert rollup.arms["d"].suspect_passes.at_least is None
    settled, *unsettled = (one.holds_without_suspects for one in rollup.comparisons)
    assert settled is False
    assert all(isinstance(holds, Unavailable) for holds in unsettled)


def test_instances_needed(round_of):
    rollup = round_of(a="f" * 5 + "c" + "f" * 14, b="c" * 5 + "f" * 15)
    assert rollup.comparisons[0].instances_needed == 62
    assert "about 62 instances in all" in library.render_markdown(rollup)
    assert isinstance(round_of(a="cf", b="fc").comparisons[0].instances_needed, Unavailable)
    assert round_of(a="f" * 9, b="c" * 9).comparisons[0].instances_needed is None


def test_latex_has_the_differences(tmp_path):
    table = write(tmp_path, {"t.csv": "instance,arm,resolved,usd\nq,a_1,1,1\nq,b,0,2\n"}) / "t.csv"
    latex = supervise("compare", table, "--format", "latex").stdout
    assert r"Against a\_1 & Verdict & Points & 95\% interval & Adjusted p" in latex
    assert "b & inconclusive & $-$100.0 &" in latex
    assert latex.isascii()


def test_errors_are_counted_under_their_cause(round_of):
    errors = [ErrorCount(error="ContextLengthExceededError", runs=5, examples=["1"])]
    crashes = [FailureCount(cause="crash", runs=6, examples=["1"], errors=errors)]
    arm = round_of(a="f").arms["a"]
    arms = {name: arm.model_copy(update={"failure_causes": own}) for name, own in (("a", crashes), ("b", []))}
    assert [[cell.text for cell in row] for row in failures(arms).table.rows] == [
        ["Crashed", "crash", "6", "0"],
        ["└ ContextLengthExceededError", "", "5", "0"],
    ]


@pytest.mark.parametrize(("command", "name"), [("round", ""), ("compare", ""), ("compare", "old=")])
def test_the_printed_command_lists_the_runs_of_a_cause(tmp_path, command, name):
    for arm in "AB":
        plain(tmp_path / "my round", {"judge.json": {"resolved": False, "passed": 1, "total": 3}}, cell=f"runs/q/{arm}")
    text = supervise(command, f"{name}{tmp_path / 'my round'}", "--no-text", "--format", "markdown").stdout
    words = shlex.split(next(line for line in text.splitlines() if "--cause" in line).strip("- `"))
    assert "--no-text" in words
    assert [(run["arm"], run["failureCause"]) for run in as_json(*words[1:])] == [("A", "tests_failed")]
