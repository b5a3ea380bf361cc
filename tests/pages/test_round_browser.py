"""The pages of a round and a comparison in headless Chromium, opened from disk."""

from unittest import mock

import pytest
from pages.test_browser import NARROW, column, overflows, show, window  # noqa: F401
from playwright.sync_api import expect
from stuck_session import stuck_session

from supervise.base.findings import KINDS

from kit import SAMPLE_ROUND, supervise
from runs import BRAIN_SPEND, meter, plain, root, spawn, two_arms, write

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


def test_the_costliest_first_keeps_the_filters(round_page):
    page = round_page()
    page.get_by_label("Arm", exact=True).select_option(label="SUP")
    page.get_by_role("link", name="The costliest first").click()
    assert column(page, "#runs", 2) == ["SUP"] * 4
    assert column(page, "#runs", 5) == sorted(column(page, "#runs", 5), reverse=True)


def test_the_order_of_the_instances_is_kept(round_page):
    page = round_page()
    unsorted = column(page, ".matrix", 1)
    for _ in range(2):
        page.locator(".matrix").get_by_role("button", name="Instance").click()
    order = column(page, ".matrix", 1)
    assert order == sorted(unsorted, reverse=True) != unsorted
    page.locator(".matrix a").first.click()
    page.locator("#runs tr:visible a").first.click()
    for come_back in (page.go_back, page.reload, page.go_back):
        come_back()
        assert column(page, ".matrix", 1) == order


@pytest.mark.parametrize("wanted", ["finding=no-such", "arm=7", "cause=timeout", "verdict=ungraded", "change=fixed-9"])
def test_a_filter_that_matches_nothing_lists_nothing(round_page, wanted):
    page = round_page()
    page.goto(f"{page.url}#{wanted}")
    page.reload()
    expect(page.locator("#count")).to_have_text("0 of 8 runs match.")
    page.get_by_role("link", name="Clear the filters").click()
    assert len(listed(page)) == 8


def test_a_round_is_titled_by_its_folder_and_arms(show, tmp_path):
    page = show("round", two_arms(tmp_path / "monday", 2), "--no-write")
    assert page.title() == "monday: A and B"


@pytest.mark.parametrize("kind", ["html", "markdown"])
def test_a_printed_round_has_no_links_to_files(tmp_path, kind):
    printed = supervise("round", two_arms(tmp_path / "out", 1), "--html", "--format", kind).stdout
    assert "./runs/" not in printed
    assert "./runs/" in (tmp_path / f"out/run-report-round.{kind.replace('markdown', 'md')}").read_text()


def test_the_counts_of_an_arm_lead_to_their_runs(round_page, tmp_path):
    out = two_arms(tmp_path / "out", 2)
    plain(out, {"judge.json": None}, cell="runs/shop-2/A")
    plain(out, {"judge.json": {"resolved": False}}, cell="rep-1/runs/shop-0/A")
    page = round_page(out, "A")
    _, attempts, ungraded = page.get_by_role("region", name="Arms").locator("tbody tr").first.get_by_role("link").all()
    for link in (attempts, ungraded):
        link.click()
        assert column(page, "#runs", 2) == ["A"] * int(link.inner_text())
    page.get_by_role("region", name="Repeats").get_by_role("link").click()
    assert listed(page) == [("shop-0", "A")] * 2


def test_a_round_without_workers_shows_no_figures_about_them(round_page, tmp_path):
    for arm in "AB":
        plain(tmp_path / "out", {"@journal.jsonl": [root(), meter(1)]}, cell=f"runs/shop-1/{arm}")
    text = round_page(tmp_path / "out", "A").inner_text("main")
    assert [word for word in ("Workers", "Steers", "Idle", "Wasted") if word in text] == []


def test_a_diff_without_workers_shows_no_figures_about_them(show, tmp_path):
    runs = [write(tmp_path / f"runs/shop-{end}/A", {"@journal.jsonl": [root(), meter(end)]}) for end in (5, 50)]
    text = show("diff", *runs).inner_text("main")
    assert [word for word in ("Workers", "Idle", "Coordination") if word in text] == []


def cut_names(page):
    """The visible texts that do not fit their boxes."""
    return page.locator("th:visible, td:visible, bdi:visible, summary:visible").evaluate_all(
        "all => all.filter(one => one.clientWidth && one.scrollWidth > one.clientWidth + 1).map(one => one.textContent)"
    )


@pytest.mark.parametrize("command", ["round", "compare", "history", "diff"])
def test_on_a_phone_names_are_whole_and_stay_beside_their_figures(show, tmp_path, command):
    out, arms = tmp_path / "out", [f"an-agent-with-a-long-name__and_a_longer_model_{size}" for size in ("max", "mini")]
    runs = [
        plain(out, {"judge.json": {"resolved": arm == arms[0]}}, cell=f"runs/a_long_project__with_an_issue-1/{arm}")
        for arm in arms
    ]
    supervise("round", out, "--record")
    page = show(
        command,
        *{"round": [out, "--baseline", arms[0]], "compare": [out], "history": ["--since=2000-01-01"], "diff": runs}[
            command
        ],
    )
    page.set_viewport_size(NARROW)
    assert cut_names(page) == []
    assert not overflows(page)
    assert [text for text in page.locator("th, bdi").all_inner_texts() if text.endswith("…")] == []
    for box in page.locator(".scroll:has(td)").all():
        box.evaluate("box => box.scrollLeft = 999")
        assert box.locator("td").first.bounding_box()["x"] >= box.bounding_box()["x"]


def test_the_history_says_and_draws_how_cost_and_success_moved(show, tmp_path):
    for name, instances, usd in (("old", 2, 1), ("smoke", 1, 9), ("new", 2, 3)):
        for n in range(instances):
            changes = {
                "@journal.jsonl": [root(), meter(1, BRAIN_SPEND | {"usd": usd})],
                "judge.json": {"resolved": n == 0 or usd == 3},
            }
            plain(tmp_path / name, changes, cell=f"runs/shop-{n}/A")
        supervise("round", tmp_path / name, "--record")
    page = show("history", "--arm", "A")
    expect(page.locator(".lead")).to_have_text(
        "In sweep 3, A passed 100%, at $3.00 per attempt. Since sweep 1: +50.0 points and +$2.00 per attempt."
    )
    assert column(page, "#sweeps", 10) == ["n/a", "n/a", "+$2.00"]
    assert page.locator(".dollars .dot").count() == 3
    assert page.locator(".dollars .trend").count() == 1


def test_a_diff_tells_a_stuck_worker_from_an_unfinished_one(show, tmp_path):
    page = show("diff", stuck_session(tmp_path), plain(tmp_path, {"@journal.jsonl": [root(), spawn(1, 10), meter(50)]}))
    colours = {
        page.locator(".worker b", has_text=fate).first.evaluate("one => getComputedStyle(one).color")
        for fate in ("stuck", "unfinished", "done")
    }
    assert len(colours) == 3


def test_an_opened_diff_leads_to_both_runs_and_their_workers(show, home):
    runs = sorted(SAMPLE_ROUND.glob("*/runs/birch__orm-1002/*"))
    with mock.patch("webbrowser.open"):
        supervise("diff", *runs, "--open")
    page = show(next(home.rglob("diff-*.html")))
    for side, arm in enumerate(("[SUP]", "[SUP-STEER]")):
        page.locator(".side a").nth(side).click()
        expect(page.locator("h1")).to_contain_text(arm)
        page.go_back()
    page.locator("#timelines").get_by_role("link", name="fix-cache").click()
    expect(page.locator(".lane[aria-current]")).to_contain_text("fix-cache")
