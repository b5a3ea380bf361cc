"""The pages of a round and a comparison in headless Chromium, opened from disk."""

import pytest
from pages.test_browser import column, overflows, show, window  # noqa: F401
from playwright.sync_api import expect

from supervise.base.findings import KINDS

from kit import SAMPLE_ROUND, supervise
from runs import plain, two_arms

# ruff: noqa: F811


@pytest.fixture
def round_page(show, tmp_path):
    def opened(out=SAMPLE_ROUND, baseline="SUP"):
        supervise("round", out, "--html", "--report-dir", tmp_path / "reports", "--baseline", baseline, "--jobs", 1)
        return show(tmp_path / "reports/run-report-round.html")

    return opened


def listed(page):
    return list(zip(column(page, "#runs", 1), column(page, "#runs", 2), strict=True))


def sort_by(page, name):
    page.locator("#runs").get_by_role("button", name=name).click()


def test_back_from_a_run_restores_the_filters_and_the_order(round_page):
    page = round_page()
    page.get_by_label("Arm", exact=True).select_option(label="SUP-STEER")
    page.get_by_label("Filter by name").fill("birch")
    sort_by(page, "Cost")
    sort_by(page, "Cost")
    before, costs = listed(page), column(page, "#runs", 5)
    assert len(before) == 2 and costs == sorted(costs, reverse=True)
    page.locator("#runs tr:visible a").first.click()
    expect(page.locator("h1")).to_contain_text(before[0][0])
    for come_back in (page.go_back, page.reload):
        come_back()
        assert listed(page) == before
        expect(page.get_by_label("Filter by name")).to_have_value("birch")
        expect(page.locator("#runs [aria-sort=descending]")).to_have_text("Cost")


def test_sorting_and_filtering_go_back_to_the_top_of_the_list(round_page, tmp_path):
    page = round_page(two_arms(tmp_path / "out", 25), "A")
    box = page.locator("#runs .scroll")
    for act in (lambda: sort_by(page, "Cost"), lambda: page.get_by_label("Arm", exact=True).select_option(label="B")):
        assert box.evaluate("box => { box.scrollTop = 200; return box.scrollTop }") == 200
        act()
        assert box.evaluate("box => box.scrollTop") == 0


def test_on_a_phone_a_cost_is_beside_its_run(round_page):
    page = round_page()
    page.set_viewport_size({"width": 390, "height": 800})
    name, cost = (page.locator("#runs td").nth(at).bounding_box() for at in (0, 4))
    assert cost["y"] == name["y"] and name["x"] < cost["x"] < 390 - cost["width"] and not overflows(page)


def test_totals_are_whole_when_a_run_has_no_cost(round_page, tmp_path):
    plain(two_arms(tmp_path / "out", 2), {"@journal.jsonl": None, "@state.json": None}, cell="runs/lost/A")
    page = round_page(tmp_path / "out", "A")
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(page.locator(".totals")).to_contain_text("1 of 5 runs have no exact all-in cost")
    assert page.locator(".totals, .totals td").evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)")


def test_instances_and_changes_lead_to_their_runs(round_page):
    page = round_page()
    fixed, broken = page.get_by_role("region", name="Comparisons").get_by_role("link").all()
    for link, instance in ((fixed, "birch__orm-1002"), (broken, "birch__plots-1003")):
        link.click()
        assert listed(page) == [(instance, "SUP"), (instance, "SUP-STEER")]
    row = page.locator(".matrix tr", has_text="acme__ledger-1000")
    row.get_by_role("link").first.click()
    assert column(page, "#runs", 1) == ["acme__ledger-1000"] * 2
    row.get_by_role("link").last.click()
    assert listed(page) == [("acme__ledger-1000", "SUP-STEER")]
    expect(page.locator("#runs")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#count")).to_have_text("2 of 8 runs match.")
    page.get_by_role("link", name="Clear the filters").click()
    assert len(listed(page)) == 8


def test_long_ids_are_told_apart(round_page, tmp_path):
    for ending in ("one", "one & two"):
        plain(tmp_path / "out", cell=f"runs/{'x' * 90}{ending}/SUP")
    page = round_page(tmp_path / "out")
    page.get_by_label("Filter by name").fill("& two")
    assert len(listed(page)) == 1
    for link in page.locator(".matrix td:first-child a").all():
        link.click()
        assert len(listed(page)) == 1


def test_a_failure_has_one_name_and_any_failure_is_a_filter(round_page):
    page = round_page()
    page.get_by_label("Outcome").select_option(label="Any failure")
    assert sorted(column(page, "#runs", 3)) == ["No patch delivered"] * 2 + ["Tests failed"] * 4
    page.get_by_role("link", name="Tests failed").click()
    assert column(page, "#runs", 3) == ["Tests failed"] * 4 and "rubric_miss" not in page.inner_text("main")


def test_a_finding_is_explained_and_leads_to_its_runs(round_page):
    page = round_page()
    row = page.locator("#findings tr", has_text="false-accept")
    expect(row).to_contain_text(KINDS["false-accept"].when)
    assert row.locator("td.n").all_inner_texts() == ["3", "1", "0% (0 of 4)", "50% (2 of 4)"]
    row.get_by_role("link", name="3").click()
    assert column(page, "#runs", 2) == ["SUP"] * 3


def test_a_comparison_has_a_heading_named_points_and_an_adjusted_p(show):
    page = show("compare", SAMPLE_ROUND)
    expect(page.locator("h1")).to_have_text("SUP-STEER against SUP")
    expect(page.get_by_role("columnheader", name="Adjusted p")).to_be_visible()
    assert page.locator(".plot bdi").all_inner_texts() == ["SUP", "SUP-STEER"]
    upper, lower = (label.bounding_box() for label in page.locator(".plot li").all())
    assert upper["y"] + upper["height"] <= lower["y"]


def test_a_comparison_leads_from_fixed_to_the_paths_of_its_runs(show):
    page = show("compare", SAMPLE_ROUND)
    page.get_by_role("region", name="Comparisons").get_by_role("link").first.click()
    assert column(page, "#instances", 1) == ["birch__orm-1002"]
    page.locator("#instances summary:visible").click()
    paths = page.locator("#instances code:visible").all_inner_texts()
    assert [path.partition("/runs/")[2] for path in paths] == ["birch__orm-1002/SUP", "birch__orm-1002/SUP-STEER"]
