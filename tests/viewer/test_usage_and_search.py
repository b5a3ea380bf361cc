"""The Usage and Search screens, in a browser."""

import json
import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from pages.test_browser import HOSTILE, NARROW, column, overflows
from playwright.sync_api import expect

from kit import as_json
from make_session import make_sessions
from viewing import viewing

SLOW = {"timeout": 60_000}


@pytest.fixture
def projects(home):
    make_sessions(home / ".claude", sessions=30, workers=1, calls=2)
    return home / ".claude/projects"


def query_of(link):
    return dict(parse_qsl(urlsplit(link.get_attribute("href")).query))


def say(projects, text):
    """Writes a session that is one prompt, and returns its file."""
    row = {"type": "user", "uuid": "u1", "sessionId": "5e551011", "timestamp": "2026-07-03T10:00:00Z", "cwd": "/srv"}
    path = next(projects.iterdir()) / "5e551011.jsonl"
    path.write_text(json.dumps(row | {"message": {"role": "user", "content": text}}) + "\n")
    return path


def test_the_period_and_grouping_change_on_the_page_and_agree_with_the_command(visit, projects):
    page = visit()
    page.get_by_role("link", name="Usage").click()
    expect(page.locator(".lead")).to_contain_text("30 sessions", **SLOW)
    day = query_of(page.locator(".period").last)
    assert day["since"] == day["until"]
    page.get_by_label("From").fill(day["since"])
    page.get_by_label("Then by").select_option("project")
    expect(page.locator("h1")).to_have_text("Usage by day and project", **SLOW)
    total = as_json("usage", "--since", day["since"])["total"]
    expect(page.locator("#rows tfoot")).to_contain_text(f"{total['tokensIn']:,}")
    expect(page.locator("main > header")).to_contain_text(f"Period: since {day['since']}")
    sessions = int(column(page, "#rows", 6)[0])
    page.locator("#rows a").first.click()
    expect(page.locator("main tbody tr")).to_have_count(sessions)
    page.go_back()
    page.go_back()
    expect(page.locator("h1")).to_have_text("Usage by day and model", **SLOW)


@pytest.mark.parametrize("of_source", [False, True])
def test_any_bar_leads_to_its_runs_and_a_piece_to_its_step(visit, projects, of_source):
    page = visit(*[projects] * of_source)
    page.goto(f"{page.viewer.origin}/usage?by=agent-type")
    expect(page.locator(".pieces a").first).to_have_attribute("href", re.compile(r"^/run/\w+\?.*step=\d+$"), **SLOW)
    expect(page.locator("a.frame").first).to_have_attribute("href", re.compile("^/run/"))
    page.locator("button.frame").nth(1).click()
    expect(page.locator(".readout")).to_contain_text("of the known cost")
    cost = column(page, "#rows", 2)[0]
    page.locator("#rows a").first.click()
    expect(page.locator("#rows tfoot")).to_contain_text(cost)
    expect(page.locator("#rows a[href^='/run/']")).to_have_count(30)


def test_a_models_row_leads_to_the_sessions_that_add_up_to_it(visit, projects):
    page = visit()
    page.goto(f"{page.viewer.origin}/usage?by=model")
    expect(page.locator("#rows a").first).to_have_attribute("href", re.compile("^/usage.*only=model"), **SLOW)
    cost = column(page, "#rows", 2)[0]
    page.locator("#rows a").first.click()
    expect(page.locator("#rows tfoot")).to_contain_text(cost)


def test_hits_come_in_pages_and_lead_to_their_steps(visit, projects):
    page = visit()
    page.get_by_label("Search all runs").fill("E")
    page.keyboard.press("Enter")
    expect(page.locator(".hit")).to_have_count(50, **SLOW)
    first = page.locator(".hit").evaluate_all("hits => hits.map(hit => hit.href)")
    assert all("/run/" in link for link in first)
    assert any(re.search(r"agent=.+&step=\d+", link) for link in first)
    page.locator(".hit").first.focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator(".hit").nth(1)).to_be_focused()
    page.get_by_role("link", name="Next", exact=True).click()
    expect(page.locator("#pages")).to_contain_text("Hits 51 to 100")
    page.locator("#asked select").select_option("prompt")
    hits = len(as_json("search", "E", "--in", "prompt")["hits"])
    expect(page.locator(".lead")).to_have_text(f"{hits} hits in 30 runs.", **SLOW)


@pytest.mark.parametrize(("kind", "words"), [("prompt", "Port"), ("reply", "E")])
def test_a_hit_opens_at_its_entry(visit, projects, kind, words):
    page = visit()
    page.goto(f"{page.viewer.origin}/search?q={words}&in={kind}")
    hit = page.locator(".hit[href*='agent=']").last
    expect(hit).to_be_visible(**SLOW)
    match = hit.locator("mark").inner_text()
    hit.click()
    chosen = page.locator(f".entry[data-place='{page.locator('#conversation').get_attribute('data-chosen')}']")
    expect(chosen).to_have_class(re.compile(f"is-{kind}"))
    expect(chosen).to_contain_text(match)
    expect(chosen).to_be_in_viewport()


def test_a_hit_stays_text_and_runs_that_are_gone_are_counted(visit, projects):
    as_json("sessions")
    next(projects.glob("*/*.jsonl")).unlink()
    say(projects, f"{HOSTILE[1]} NeEdle {HOSTILE[0]} {HOSTILE[3]}")
    page = visit()
    page.set_viewport_size(NARROW)
    page.goto(f"{page.viewer.origin}/search?q=needle </script>")
    expect(page.locator("mark")).to_have_text("NeEdle </script>", **SLOW)
    expect(page.locator(".hit")).to_contain_text("<img src=x")
    expect(page.locator("#status")).to_contain_text("Not fully searched: ", **SLOW)
    assert not overflows(page)


def test_a_wrong_question_gets_a_reason(projects):
    wrong = {
        "/usage?since=soon": "such as 2026-07-01",
        "/usage?until=9999-12-31": "such as 2026-07-01",
        "/usage?by=colour": "cannot be grouped by colour",
        "/search?q=a&in=files": "cannot be kept to files",
        "/search?q=a&page=0": "whole number",
    }
    with viewing() as viewer:
        for path, words in wrong.items():
            status, text = viewer.get(path)
            assert status == 400
            assert words in text
        assert viewer.get("/search")[0] == 200
