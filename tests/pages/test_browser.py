"""The pages in headless Chromium. Each test also fails on a console error or on any request but the page's own."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright
from stuck_session import COMMAND, ERROR, stuck_session

from kit import FIXTURES, SAMPLE_ROUND, SAMPLE_RUN, supervise, tool, transcript
from make_session import make_session
from runs import JOURNAL, cancel, diff, plain, root, settle, spawn, spent, two_arms, write

_QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
HOSTILE = [
    "</script><img src=x onerror=alert(1)>",
    "\"><svg onload=alert(1)> ' onfocus=alert(1) {{ 7*7 }}",
    "\x1b[31mred\x07 \u202eright to left \u05e9\u05dc\u05d5\u05dd",
    "W" * 20_000,
]


@pytest.fixture(scope="module")
def window():
    """One window, kept open by a blank tab: a new one for each test would double their time."""
    chromium = tool("chromium", "run .ci/install-tools, or install Chromium with your package manager")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=[*_QUIET.split(), "--disable-sync"])
        context = launched.new_context(viewport={"width": 1200, "height": 800})
        context.new_page()
        yield context


@pytest.fixture
def show(window, tmp_path):
    """Opens a file, or else what the command prints as HTML."""
    complaints = []

    def opened(*command):
        path = command[0] if len(command) == 1 else tmp_path / "page.html"
        if len(command) > 1:
            path.write_text(supervise(*command, "--format", "html").stdout, "utf-8")
        page = window.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.is_navigation_request() or complaints.append(request.url))
        page.goto(path.as_uri())
        return page

    yield opened
    for page in window.pages[1:]:
        page.close()
    assert complaints == []


def column(page, table, position):
    return page.locator(f"{table} tbody tr:visible td:nth-child({position})").all_inner_texts()


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_a_click_on_a_worker_shows_its_task_result_and_cost(show):
    page = show("report", transcript(FIXTURES / "claude-code/folder-2.1.75"))
    page.locator(".lane", has_text="Survey the parser").click()
    expect(page.locator("#detail")).to_contain_text(re.compile(r"Cost~\$0\.0046.*Asked.+Came back.+", re.S))
    page.keyboard.press("Escape")
    expect(page.locator("#detail")).to_be_hidden()


def test_the_timeline_marks_steers_cancels_and_the_critical_path(show):
    page = show("report", SAMPLE_RUN, "--no-write")
    marks = (".steer", ".steer.lost", ".lane.cancelled", ".lane.on-path")
    assert [page.locator(mark).count() for mark in marks] == [4, 1, 1, 2]
    page.get_by_role("button", name="Critical path only").click()
    assert page.locator(".lane:visible bdi").all_inner_texts() == ["port-api (w-1)", "reproduce (w-3)"]


def test_zoom(show, tmp_path):
    page = show("report", plain(tmp_path))
    bar = page.locator(".lane rect").first
    fitted = bar.bounding_box()["width"]
    page.get_by_role("button", name="Zoom in").click()
    assert bar.bounding_box()["width"] == pytest.approx(2 * fitted, rel=0.02)
    page.get_by_role("button", name="Fit").click()
    assert bar.bounding_box()["width"] == pytest.approx(fitted)


def test_the_keyboard_alone(show, tmp_path):
    page = show("report", plain(tmp_path))
    page.get_by_role("button", name="Fit").focus()
    for key in ("Tab", "ArrowDown", "ArrowDown", "+", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#detail h2")).to_have_text("task-1 (w-1)")
    assert page.locator(".lanes").evaluate("lanes => lanes.style.getPropertyValue('--zoom')") == "2"
    page.keyboard.press("Escape")
    expect(page.locator(".lane").nth(2)).to_be_focused()


def test_unknown_sorts_last_either_way(show, tmp_path):
    journal = [*JOURNAL[:4], cancel(0, 50), settle(1, 60, spend=spent(9, 9, 10)), *JOURNAL[6:]]
    page = show("report", plain(tmp_path, {"@journal.jsonl": journal}))
    for expected in (["$0.010", "$0.010", "$10.00", "—"], ["$10.00", "$0.010", "$0.010", "—"]):
        page.locator("#workers").get_by_role("button", name="Cost").click()
        assert column(page, "#workers", 2) == expected


def test_unknown_looks_unknown(show, tmp_path):
    page = show("report", write(tmp_path / "runs/a/SUP", {}))
    assert set(page.locator(".tiles .big").all_inner_texts()) == {"unavailable"}
    assert page.locator(".split, .lane").count() == 0 and "$0" not in page.inner_text("main")


def in_view(locator):
    """Whether all of it is on screen, with nothing over it."""
    return locator.evaluate(
        """element => {
          const { left, right, top, height } = element.getBoundingClientRect();
          return [left + 2, right - 2].every((x) => element.contains(document.elementFromPoint(x, top + height / 2)));
        }"""
    )


def many_workers(out, count=40):
    rows = [row for n in range(count) for row in (spawn(n, 2 * n), settle(n, 2 * n + 1, spend=spent(9, 9, n + 1)))]
    return plain(out, {"@journal.jsonl": [root(), *rows]})


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
def test_the_first_screen_says_what_a_worker_was_stuck_on_and_leads_to_the_step(show, tmp_path, size):
    page = show("report", stuck_session(tmp_path))
    page.set_viewport_size(size)
    expect(page.locator(".lead")).to_contain_text(re.compile(rf"\$26\.38.*{COMMAND}", re.S))
    assert in_view(page.locator(".lead .why")) and page.locator(".lead.good").count() == 0
    assert page.locator(".lane .mark").all_inner_texts() == ["", "✓", "↻"]
    page.locator(".lead").get_by_role("button", name="Show step").click()
    step = page.locator(".step[aria-current]")
    expect(step).to_contain_text(re.compile(rf"60× Bash {COMMAND} failed.*No module named 'pay'", re.S))
    assert in_view(step) and page.locator(".step").count() == 2 and not overflows(page)


def test_breakdowns_and_the_meaning_of_a_code(show, tmp_path):
    page = show("report", stuck_session(tmp_path))
    assert column(page, "[aria-label='Cost by model']", 1) == ["claude-sonnet-4-5"]
    assert column(page, "[aria-label='Cost by agent type']", 1) == ["general-purpose", "Explore", "supervisor"]
    assert [column(page, "[aria-label=Tools]", n)[0] for n in (1, 2, 3)] == ["Bash", "60", "60"]
    expect(page.locator(".about", has_text="stuck-loop")).to_contain_text("failed three times")


def test_the_supervisor_has_steps_and_the_context_chart_leads_to_them(show, tmp_path):
    page = show("report", stuck_session(tmp_path))
    page.locator("#workers").get_by_role("button", name="Supervisor").click()
    assert page.locator(".step.tool b").all_inner_texts() == ["Agent", "Agent"]
    expect(page.locator(".context")).to_contain_text("at most 3,005 tokens")
    chart = page.locator(".context svg")
    chart.click(position={"x": chart.bounding_box()["width"] - 3, "y": 40})
    expect(page.locator(".step[aria-current]")).to_contain_text("3,005 in")


def test_a_workers_patch(show, tmp_path):
    page = show("report", plain(tmp_path, {"@workers/w-0.patch": diff("shop/<b>.py", 2)}))
    page.locator(".lane", has_text="task-0").click()
    expect(page.locator(".patch")).to_contain_text("shop/<b>.py")
    assert page.locator(".patch .added").count() == 2


def test_a_long_list_of_steps_is_drawn_on_request_and_cut_to_fit(show, tmp_path, monkeypatch):
    monkeypatch.setattr("supervise.render.run.panels._LINES", 305)
    page = show("report", make_session(tmp_path, workers=1, calls=200)["transcript"])
    assert page.locator(".step").count() == 0
    page.locator(".lane").last.click()
    assert page.locator(".step").count() == 200
    page.get_by_role("button", name="Show later steps").click()
    led_to = page.locator("[data-worker][data-step]").count()
    assert 200 < page.locator(".step").count() <= 305 + led_to
    expect(page.locator("#detail")).to_contain_text("left out of the middle")


@pytest.mark.parametrize("text", HOSTILE, ids=["script", "attributes", "controls", "long"])
def test_commands_and_errors_stay_text(show, tmp_path, text):
    page = show("report", stuck_session(tmp_path, text, f"<!--<script>{text}"))
    page.set_viewport_size(NARROW)
    page.locator(".lane.stuck").click()
    shown = page.inner_text(".step.error")
    assert shown.count(text.strip("\x1b")[:7]) >= 2 and "\u202e" not in shown and "\x1b" not in shown
    assert page.locator("img, [onload], [onfocus]").count() == 0 and not overflows(page)


@pytest.mark.parametrize("seconds", [0.3, 14, 100, 700, 5000, 40_000])
def test_a_phone_shows_the_time_axis_and_each_workers_cost(show, tmp_path, seconds):
    page = show(
        "report",
        write(tmp_path, {"journal.jsonl": [root(), spawn(0, 0, "W" * 80), settle(0, seconds)]}) / "journal.jsonl",
    )
    page.set_viewport_size(NARROW)
    expect(page.locator(".axis span").nth(1)).to_be_visible()
    for row, cost in ((".lane", "small"), ("#workers tr", "td:nth-child(2)")):
        page.locator(row).last.evaluate("row => scrollBy(0, row.getBoundingClientRect().top - 300)")
        expect(page.locator(row).last.locator(cost)).to_have_text("$0.010")
        assert in_view(page.locator(row).last.locator(cost))


def test_sorting_shows_the_first_row(show, tmp_path):
    page = show("report", many_workers(tmp_path))
    box = page.locator(".scroll:has(#workers)")
    for _ in range(2):
        box.evaluate("box => { box.scrollIntoView(); box.scrollTop = 400; }")
        page.locator("#workers").get_by_role("button", name="Cost").dispatch_event("click")
    assert in_view(page.locator("#workers").get_by_text("$40.00"))


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_run_leads_back_to_its_round(show, tmp_path, elsewhere):
    run = plain(tmp_path / "out")
    supervise("round", tmp_path / "out", "--html", *(("--report-dir", tmp_path / "pages") if elsewhere else ()))
    page = show(tmp_path / "pages/shop-1.SUP.html" if elsewhere else run / "run-report.html")
    page.get_by_role("link", name="All runs of this round").click()
    expect(page.locator("#runs")).to_be_visible()


def test_a_round_that_gains_pages_gives_them_steps(show, tmp_path):
    stuck_session(tmp_path)
    for flags in ((), ("--html",)):
        supervise("round", tmp_path / "projects", "--report-dir", tmp_path / "pages", *flags)
    page = show(next((tmp_path / "pages").glob("0*.html")))
    page.locator(".lane.stuck").click()
    expect(page.locator(".step.error")).to_contain_text(COMMAND)


def test_a_long_error_keeps_its_last_line(show, tmp_path):
    journal = [root(), spawn(0, 10), {**settle(0, 50, status="down"), "reason": ERROR}]
    page = show("report", plain(tmp_path, {"@journal.jsonl": journal}))
    page.locator(".lane.failed").click()
    for place in (page.locator("#detail"), page.locator(".finding", has_text="worker-error")):
        expect(place).to_contain_text("No module named 'pay'")


def test_a_failure_has_one_name(show, tmp_path):
    page = show("report", plain(tmp_path, {"judge.json": {"resolved": False}}))
    shown = page.text_content("main")
    assert "CategoryNot resolved" in shown and "rubric_miss" not in shown


def test_a_bare_journal_has_a_plain_title(show, tmp_path):
    page = show("report", write(tmp_path, {"journal.jsonl": JOURNAL}) / "journal.jsonl")
    assert "?" not in page.title() and page.title() == page.inner_text("h1")


def test_zoom_follows_the_focused_worker(show, tmp_path):
    page = show("report", many_workers(tmp_path))
    page.locator(".lane").nth(3).focus()
    for _ in range(4):
        page.get_by_role("button", name="Zoom in").click()
    assert in_view(page.locator(".lane").nth(3).locator("rect"))


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
def test_the_panel_covers_no_button(show, tmp_path, size):
    page = show("report", SAMPLE_RUN, "--no-write")
    page.set_viewport_size(size)
    page.locator(".lane").nth(1).click()
    assert all(in_view(page.get_by_role("button", name=name)) for name in ("Zoom in", "Fit", "Close"))


def test_light_and_dark(show, tmp_path):
    page, backgrounds = show("report", plain(tmp_path)), set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_a_round_filters_sorts_and_links(show, tmp_path):
    supervise("round", SAMPLE_ROUND, "--html", "--report-dir", tmp_path / "reports")
    page = show(tmp_path / "reports/run-report-round.html")
    page.get_by_label("Arm", exact=True).select_option(label="SUP-STEER")
    assert column(page, "#runs", 2) == ["SUP-STEER"] * 4
    page.get_by_label("Filter by name").fill("ACME")
    page.locator("#runs").get_by_role("button", name="Cost").click()
    costs = column(page, "#runs", 5)
    assert len(costs) == 2 and costs == sorted(costs)
    page.get_by_role("link", name="No patch delivered").click()
    assert column(page, "#runs", 3) == ["No patch delivered"] * 2
    page.locator("#runs tr:visible a").first.click()
    expect(page.locator(".lead")).to_contain_text("No patch delivered")


def test_a_page_beside_its_runs_links_to_them(show, tmp_path):
    plain(tmp_path / "out", cell="runs/café #1/SUP 2")
    supervise("round", tmp_path / "out", "--html")
    page = show(tmp_path / "out/run-report-round.html")
    page.locator("#runs td a").click()
    expect(page.locator("h1")).to_have_text("café #1 [SUP 2]")


def test_a_long_round_shows_more_on_request(show, tmp_path):
    page = show("round", two_arms(tmp_path / "out", 110), "--no-write", "--jobs", 1)
    assert len(column(page, "#runs", 1)) == 200
    page.get_by_role("button", name="Show more").click()
    assert len(column(page, "#runs", 1)) == 220


@pytest.mark.parametrize("text", HOSTILE, ids=["script", "attributes", "controls", "long"])
def test_text_from_a_run_stays_text_and_breaks_no_layout(show, tmp_path, text):
    journal = [root(), {**spawn(0, 10, text), "task": text}, {**settle(0, 50, status="down"), "reason": text}]
    named = {"result.json": {"iid": text, "arm": text}, "judge.json": {"resolved": False, "note": text}}
    run, history = plain(tmp_path / "out", {"@journal.jsonl": journal, **named}), ("--history", tmp_path / "h.db")
    plain(tmp_path / "out", {"result.json": {"iid": text}}, cell="runs/b/B")
    supervise("round", tmp_path / "out", "--record", "--dim", f"key={text}", *history)
    for command in (("round", tmp_path / "out"), ("compare", tmp_path / "out"), ("history", *history), ("report", run)):
        page = show(*command)
        shown = page.inner_text("main")
        assert text.strip("\x1b")[:7] in shown and "\u202e" not in shown and "\x1b" not in shown
        assert page.locator("img, [onload], [onfocus]").count() == 0 and not overflows(page)
    page.locator(".lane").last.click()
    page.set_viewport_size({"width": 400, "height": 800})
    assert text.strip("\x1b")[:7] in page.inner_text("#detail") and not overflows(page)


@pytest.mark.parametrize("width", [1280, 390])
def test_a_diff_draws_both_runs_on_one_scale_and_fits(show, tmp_path, width):
    labels = [spawn(n, 1, label) for n, label in enumerate(HOSTILE)]
    a = write(tmp_path / "a", {"@journal.jsonl": [root(), *labels, *(settle(n, 100) for n in range(len(labels)))]})
    b = write(tmp_path / "b", {"@journal.jsonl": [root(), labels[0], settle(0, 50)]})
    page = show("diff", a, b)
    page.set_viewport_size({"width": width, "height": 800})
    longer, shorter = (bar.bounding_box()["width"] for bar in page.locator(".is-supervisor i").all())
    assert longer == pytest.approx(2 * shorter, abs=1) and longer > 120
    assert page.locator(".ruler").first.inner_text().split() == ["0", "30s", "60s"]
    assert column(page, "#pairs", 1)[0] == HOSTILE[0] and column(page, "#pairs", 4) == ["same", *["only in A"] * 3]
    page.locator("#figures summary").click()
    expect(page.locator("#figures details")).to_contain_text("Workers: tokens in")
    assert not overflows(page)


@pytest.mark.parametrize("width", [390, 1200])
def test_a_long_figure_stays_on_one_line_of_its_tile(show, width):
    page = show("report", FIXTURES / "claude-stream/stream-2.1.358/stream.jsonl")
    page.set_viewport_size({"width": width, "height": 800})
    assert any(len(text) > 9 for text in page.locator(".big").all_inner_texts())
    fits = "all => all.every(one => one.scrollWidth <= one.clientWidth && one.offsetHeight < 40)"
    assert page.locator(".big").evaluate_all(fits)


def test_the_address_keeps_the_agent_and_the_step(show, tmp_path):
    page = show("report", stuck_session(tmp_path))
    step, heading = page.locator(".step[aria-current]"), page.locator("#detail h2")
    page.locator(".lead").get_by_role("button", name="Show step").click()
    assert re.search(r"#agent=\w+&step=\d+$", page.url)
    page.reload()
    expect(step).to_contain_text(COMMAND)
    page.locator(".lane").first.click()
    expect(heading).to_have_text("Supervisor")
    page.go_back()
    expect(step).to_contain_text(COMMAND)
    page.go_back()
    expect(page.locator("#detail")).to_be_hidden()
    page.go_forward()
    page.get_by_role("button", name="Close").click()
    assert "#" not in page.url


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
def test_opening_a_worker_keeps_a_zoomed_timeline_on_it(show, tmp_path, size):
    page = show("report", many_workers(tmp_path, 16))
    page.set_viewport_size(size)
    lane = page.locator(".lane").nth(12)
    lane.focus()
    for key in ("+", "+", "+", "Enter"):
        page.keyboard.press(key)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert in_view(lane.locator("rect"))


def test_page_down_scrolls_the_panel_alone(show, tmp_path):
    page = show("report", make_session(tmp_path, workers=1, calls=30)["transcript"])
    page.locator(".lane").last.click()
    before = page.evaluate("scrollY")
    for _ in range(8):
        page.keyboard.press("PageDown")
    assert page.locator("#detail .body").evaluate("body => body.scrollTop") > 500
    assert page.evaluate("scrollY") == before


def test_only_a_finished_worker_is_green(show, tmp_path):
    journal = [root(), *(spawn(n, 1) for n in range(3)), settle(0, 9), settle(1, 9, status="lost"), cancel(2, 9)]
    page = show("report", write(tmp_path, {"journal.jsonl": journal}) / "journal.jsonl")
    fills = page.locator(".lane:not(.brain) rect:first-child").evaluate_all(
        "bars => bars.map((bar) => getComputedStyle(bar).fill)"
    )
    assert len(set(fills)) == 3
    assert page.locator(".lane .mark").all_inner_texts() == ["", "✓", "?", "⊘"]


def test_a_phone_cuts_no_name_reason_or_lane(show, tmp_path):
    name = "terminus-2__gpt-5-mini__with-a-long-setting-in-the-middle__high"
    rows = [row for n in range(30) for row in (spawn(n, n, name), cancel(n, n + 1))]
    page = show("report", write(tmp_path, {"journal.jsonl": [root(), *rows]}) / "journal.jsonl")
    page.set_viewport_size(NARROW)
    page.get_by_role("button", name="Show all 31 agents").click()
    is_whole = (
        "all => all.every((one) => one.scrollWidth <= one.clientWidth && one.scrollHeight <= one.clientHeight + 2)"
    )
    for place in (".lanes", ".lane bdi", ".tiles dd", "#workers td:first-child"):
        assert page.locator(place).evaluate_all(is_whole), place
    expect(page.locator(".lane bdi").last).to_have_text(f"{name} #30")
    page.locator(".scroll:has(#workers)").evaluate("box => { box.scrollIntoView(); box.scrollLeft = 999; }")
    assert in_view(page.locator("#workers td").first)
    assert not overflows(page)
