"""Files that `collect` wrote."""

from kit import FIXTURES, report


def tokens_in(name):
    return report(FIXTURES / "stored" / name)["economics"]["brain"]["tokensIn"]


def test_a_file_of_release_2_opens_whole():
    assert tokens_in("2/collected.pb") == 1000


def test_a_recorded_loss_leaves_a_floor():
    assert tokens_in("3/collected-with-loss.pb")["atLeast"] == 1000
