"""Recorded sweeps."""

from kit import Unknown, as_json, supervise
from runs import two_arms


def test_history_never_compares_across_suites(tmp_path):
    history = ("--history", tmp_path / "history.db")
    for name, instances, model in (("one", 2, "m1"), ("one", 2, "m1"), ("two", 2, "m2"), ("three", 3, "m2")):
        out = tmp_path / name if (tmp_path / name).exists() else two_arms(tmp_path / name, instances)
        supervise("round", out, "--record", "--dim", f"model={model}", *history)
    rows = as_json("history", "--arm", "A", *history)
    assert (
        len(rows) == 3 and rows[1]["delta"] == 0 and rows[1]["changed"] == ["model"] and rows[2]["delta"] == Unknown()
    )
