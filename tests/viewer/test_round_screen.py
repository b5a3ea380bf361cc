"""The screens of a round and of two runs side by side."""

import pytest
from pages.test_browser import HOSTILE, column
from playwright.sync_api import expect

from kit import CLAUDE_SAMPLE, SAMPLE_ROUND, snapshot
from runs import plain, two_arms
from viewing import viewing


@pytest.fixture
def round_screen(visit):
    def opened(source):
        page = visit(source)
        page.locator("#viewer").get_by_role("link", name="Round").click()
        return page

    return opened


def test_from_the_verdict_to_a_cause_and_its_run_and_back(round_screen):
    page = round_screen(SAMPLE_ROUND)
    expect(page.locator(".lead")).to_contain_text("SUP-STEER is not shown to differ from SUP")
    page.get_by_label("Baseline").select_option("SUP-STEER")
    page.get_by_role("button", name="Compare against it").click()
    expect(page.locator(".lead")).to_contain_text("SUP is not shown to differ from SUP-STEER")
    page.get_by_role("link", name="Tests failed").click()
    assert column(page, "#runs", 3) == ["Tests failed"] * 4
    name = column(page, "#runs", 1)[0]
    page.locator("#runs tr:visible a").first.click()
    assert "/run/" in page.url
    expect(page.locator("h1")).to_contain_text(name)
    page.go_back()
    expect(page.locator("#count")).to_have_text("4 of 8 runs match.")


def test_an_instance_leads_to_a_pass_beside_a_failure_and_nothing_is_written(round_screen, tmp_path):
    out = tmp_path / "out"
    for arm in "ABC":
        plain(out, {"judge.json": {"resolved": arm != "C"}}, cell=f"runs/shop-1/{arm}")
    before = snapshot(out)
    page = round_screen(out)
    page.locator(".matrix").get_by_role("link", name="compare").click()
    expect(page.locator(".side a")).to_have_text(["shop-1 [A]", "shop-1 [C]"])
    page.get_by_role("link", name="Swap A and B").click()
    expect(page.locator(".side a")).to_have_text(["shop-1 [C]", "shop-1 [A]"])
    page.locator(".side a").first.click()
    expect(page.locator("h1")).to_contain_text("shop-1 [C]")
    assert snapshot(out) == before


def test_a_run_that_is_added_is_offered_and_the_filter_is_kept(round_screen, tmp_path):
    page = round_screen(two_arms(tmp_path / "out", 1))
    page.get_by_label("Arm", exact=True).select_option(label="A")
    plain(tmp_path / "new", cell="shop-9/A")
    (tmp_path / "new/shop-9").rename(tmp_path / "out/runs/shop-9")
    page.get_by_role("button", name="The runs have changed").click()
    expect(page.locator("#count")).to_have_text("2 of 3 runs match.")


def test_hostile_names_stay_text(round_screen, tmp_path):
    name = HOSTILE[1]
    for arm in (name, "~other"):
        plain(tmp_path / "out", cell=f"runs/{name}/{arm}")
    page = round_screen(tmp_path / "out")
    page.get_by_role("button", name="Compare against it").click()
    page.locator(".matrix").get_by_role("link", name="compare").click()
    expect(page.locator(".side a").first).to_contain_text(name)


def test_a_wrong_address_says_what_is_wrong(tmp_path):
    with viewing(two_arms(tmp_path / "out", 1)) as viewer:
        assert "There is no arm called C." in viewer.get("/round?baseline=C")[1]
        assert viewer.get("/diff")[0] == 404
        assert viewer.get("/diff?a=0&b=1")[0] == 404


def test_a_folder_of_sessions_leads_to_each(round_screen):
    page = round_screen(CLAUDE_SAMPLE)
    page.locator("#sessions tbody a").first.click()
    assert "/run/" in page.url
