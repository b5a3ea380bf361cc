"""`supervise search` and `supervise.search`."""

import gzip
import json
import random
import re
import shlex
import shutil
from datetime import UTC, datetime

import pytest

import supervise as library
from supervise.commands.kit import searching
from supervise.commands.kit.loading import read_tree
from supervise.commands.kit.queries import Query
from supervise.commands.kit.settings import resolve_settings
from supervise.commands.kit.transcripts import entries_by_run
from supervise.commands.search import Search
from supervise.readers.find.discovery import find_runs
from supervise.readers.kit.sieve import may_hold, telling_words
from supervise.readers.plugins import source_named
from supervise.readers.source import TextFiles
from supervise.readers.stores.disk import DISK
from supervise.render.conversation.hits import hits_text
from supervise.render.kit.screen import Terminal

from kit import CLAUDE_SAMPLE, FIXTURES, as_json, check, error_of, supervise, validator

KEY = "sk-ant-api03-Zq7Xw2Lp9Rt4Vb6Nm1Kd8Hs3Fg5Jc0Ya"
# Some fold to ASCII, or to two letters.
LETTERS = 'sSkKuqzf0 ßẞ\u017f\u212aﬁİ\u0131öÖΣς缓😀𐐀"\\/\n'


def rows(day, prompt="Go.", result="Done.", command="make"):
    usage = {"input_tokens": 10, "output_tokens": 1}
    call = {"type": "tool_use", "id": f"t{day}", "name": "Bash", "input": {"command": command}}
    messages = [
        ("user", {"content": prompt}),
        ("assistant", {"id": f"m{day}", "model": "claude-sonnet-4-6", "usage": usage, "content": [call]}),
        ("user", {"content": [{"type": "tool_result", "tool_use_id": f"t{day}", "content": result}]}),
    ]
    return [
        {"type": kind, "message": message, "uuid": f"u{day}-{n}", "timestamp": f"2026-03-{day:02}T10:00:0{n}Z"}
        for n, (kind, message) in enumerate(messages)
    ]


def session(folder, name, lines, cwd="/srv/shop"):
    path = folder / f"{name}.jsonl"
    path.write_text("".join(json.dumps({**line, "sessionId": name, "cwd": cwd}) + "\n" for line in lines))
    return path


@pytest.fixture
def folder(tmp_path):
    """With more than one run, so that their bytes are sifted."""
    session(tmp_path, "other", rows(1))
    return tmp_path


@pytest.mark.parametrize("query", ["compileerror", 'say "no"', r"C:\shop", "GRÖSSE", "缓存", "a/b 😀", "two\nlines"])
@pytest.mark.parametrize("place", ["prompt", "result", "command"])
def test_plain_text_is_found_in_any_case(folder, query, place):
    text = "ß " * 5000 + 'CompileError in C:\\shop: say "no" to größe, 清理缓存, a/b 😀 two\nlines'
    session(folder, "a", rows(2, **{place: text}))
    [hit] = library.search(query, folder).hits
    assert query.casefold() in hit.snippet.casefold()
    assert len(hit.snippet) < 200


def test_keys_and_escapes_are_no_text(folder):
    session(folder, "a", rows(2, command="one\nice"))
    assert library.search("input_tokens", folder).hits == []
    assert library.search("nice", folder).hits == []


def test_the_command_prints_the_librarys_document(folder):
    session(folder, "a", rows(2, "quince", "quince"))
    for query, count in (("quince", 2), ("medlar", 0)):
        found = as_json("search", query, folder)
        validator("search").validate(found)
        assert found == json.loads(library.search(query, folder).to_json())
        assert len(found["hits"]) == count


@pytest.mark.parametrize("place", ["prompt", "result", "command"])
def test_a_secret_is_neither_confirmed_nor_shown(folder, place):
    session(folder, "a", rows(2, **{place: f"{KEY} {'x ' * 30}quince"}))
    assert library.search(KEY[14:24], folder).hits == []
    assert KEY[-8:] not in library.search("quince", folder).hits[0].snippet
    assert KEY in supervise("search", KEY[14:24], folder, "--keep-secrets").stdout


def test_the_newest_run_comes_first_and_a_limit_stops_the_reading(folder, monkeypatch):
    for day in (3, 9, 2, 8, 4, 7, 5, 6):
        session(folder, f"s{day * 7 % 10}", rows(day, "quince"))
    assert [hit.at[9] for hit in library.search("quince", folder).hits] == list("98765432")
    assert not library.search("quince", folder, limit=8).more
    read, find_hits = [], searching.find_hits
    monkeypatch.setattr(searching, "find_hits", lambda *given: read.extend(given[2]) or find_hits(*given))
    found = library.search("quince", folder, limit=2)
    assert [hit.at[9] for hit in found.hits] == ["9", "8"]
    assert found.more
    assert len(read) == 5


def test_filters(folder):
    session(folder, "a", [*rows(2, "quince"), *rows(4, result="quince")])
    session(folder, "b", rows(6, "quince"), cwd="/srv/till")

    def days(**filters):
        return [int(hit.at[8:10]) for hit in library.search("quince", folder, **filters).hits]

    assert days(kinds="tool") == [4]
    assert days(since=datetime(2026, 3, 3, tzinfo=UTC), until=datetime(2026, 3, 5, tzinfo=UTC)) == [4]
    assert days(cwd="/srv/till") == [6]
    assert days(harness="codex") == []


def test_a_copy_is_one_hit_and_words_said_twice_are_two(folder):
    session(folder, "a", rows(2, "quince"))
    session(folder, "b", [*rows(1, "Start."), *rows(2, "quince"), *rows(3, "quince")])
    assert [hit.at[:10] for hit in library.search("quince", folder).hits] == ["2026-03-02", "2026-03-03"]


def test_a_run_with_a_cut_file_is_counted(folder):
    path = session(folder, "a", rows(2, result=random.Random(1).randbytes(200_000).hex()))
    path.with_suffix(".jsonl.gz").write_bytes(gzip.compress(path.read_bytes())[:-1000])
    path.unlink()
    check(as_json("search", "quince", folder), hits=[], notSearched=1)
    assert "Not fully searched: 1 run" in supervise("search", "quince", folder).stdout


@pytest.mark.parametrize("sample", [CLAUDE_SAMPLE, FIXTURES / "codex/v1-0.128.0", FIXTURES / "codex/v2-0.177.3"])
def test_a_run_that_lost_a_workers_file_is_counted(folder, sample):
    copy = shutil.copytree(sample, folder / "copy")
    assert library.search("quince", folder).not_searched == 0
    sorted([*copy.rglob("agent-*.jsonl"), *copy.rglob("rollout-*.jsonl")])[1].unlink()
    assert library.search("quince", folder).not_searched == 1


def test_sessions_that_are_gone_or_shorter_are_counted_if_the_filters_admit_them(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    (folder := tmp_path / "projects/shop").mkdir(parents=True)
    session(folder, "whole", rows(1))
    gone = session(folder, "gone", rows(2, "quince"), cwd="/srv/till")
    session(folder, "shorter", [*rows(4), *rows(5, "quince")])
    supervise("usage")
    gone.unlink()
    session(folder, "shorter", rows(4))
    supervise("usage")
    check(as_json("search", "quince"), hits=[], notSearched=2)
    assert as_json("search", "quince", "--since", "2026-03-04")["notSearched"] == 1
    assert as_json("search", "quince", "--cwd", "/srv/till")["notSearched"] == 1
    assert as_json("search", "quince", "--harness", "codex")["notSearched"] == 0


@pytest.mark.parametrize("source", ["claude-code", "codex", "opencode", "inspect", "otel", "harbor", "pi", "round"])
def test_a_hits_command_opens_it(source):
    printed = supervise("search", "the", FIXTURES / source, "--limit", 40).stdout
    commands = re.findall(r"(?m)^    supervise (show .*)$", printed)
    assert commands
    for command in commands[::13]:
        assert "the" in supervise(*shlex.split(command), "--full").stdout.casefold()


def test_a_terminal_gets_short_lines_and_no_controls_of_the_runs(folder):
    session(folder, "a", rows(2, "word \x1b[2J" * 50 + "Quince" + " 缓存" * 50))
    search = Search(Query("quince"), str(folder), resolve_settings({}))
    text = "".join(hits_text(search, search.end, Terminal(80, 24, colour=True), UTC))
    assert "\x1b[1;31mQuince\x1b[0m" in text
    plain = re.sub(r"\x1b\[[\d;]*m", "", text)
    assert "\x1b" not in plain
    assert max(len(line) for line in plain.splitlines() if "supervise show" not in line) <= 80


def test_an_empty_query_is_a_usage_error():
    assert "empty" in error_of("search", " ", code=2)


def spelled(text, chance):
    """As a JSON string, with escapes chosen at random."""

    def letter(one):
        if chance.random() < (0.02 if one.isascii() else 0.5):
            code = one.encode("utf-16-be").hex(" ", 2)
            return "".join(f"\\u{part}" for part in chance.choice([code, code.upper()]).split())
        return "\\/" if one == "/" else json.dumps(one, ensure_ascii=False)[1:-1]

    return f'"{"".join(map(letter, text))}"'


def test_the_sieve_misses_no_spelling(tmp_path):
    chance, path = random.Random(28), tmp_path / "a.jsonl"
    for _ in range(1500):
        text = "".join(chance.choices(LETTERS, k=12))
        start = chance.randrange(10)
        query = chance.choice([str.upper, str.lower, str])(text[start : start + chance.randint(1, 6)])
        if query.casefold() not in text.casefold():
            continue
        inner = spelled(text, chance)
        parts = ",".join(f'{{"text": {spelled(part, chance)}}}' for part in (text[:6], text[6:]))
        value = chance.choice([inner, spelled(f"[{inner}]", chance), f"[{parts}]"])
        data = f'{{"a":{value}}}\n'.encode(chance.choice(["utf-8"] * 6 + ["utf-8-sig", "utf-16", "utf-16-be"]))
        path.write_bytes(chance.choice([bytes, gzip.compress])(data))
        files = TextFiles([str(path)], joins_parts=value[0] == "[")
        assert may_hold(DISK, files, telling_words(query)), (query, data)


def test_the_sieve_rules_out_a_file_that_lacks_a_word(tmp_path):
    (path := tmp_path / "a.jsonl.gz").write_bytes(gzip.compress('{"a":"größe \\u001b quince"}\n'.encode() * 20_000))
    assert not may_hold(DISK, TextFiles([str(path)]), telling_words("Quince mousse"))


@pytest.mark.parametrize("source", ["claude-code", "codex", "copilot-cli"])
def test_the_sieve_misses_nothing_that_a_reading_finds(source):
    chance, settings = random.Random(28), resolve_settings({})
    store, _, runs = find_runs(str(FIXTURES / source), settings.reading)
    for run in runs:
        if files := source_named(run.source).text_files(store, run):
            [(_, agents)] = entries_by_run([read_tree(store, run, settings.reading)], settings)
            entries = [entry for agent in agents.values() for entry in agent.entries]
            texts = [text for one in entries for text in (one.text, one.reasoning, one.input, one.error) if text]
            for text in texts:
                start = chance.randrange(len(text))
                query = text[start : start + chance.randint(3, 40)].swapcase()
                assert "[masked]" in text or may_hold(store, files, telling_words(query)), query


@pytest.mark.parametrize("source", sorted(path.name for path in FIXTURES.iterdir() if path.is_dir()))
def test_a_search_finds_the_same_without_the_sieve(source, monkeypatch):
    chance, folder = random.Random(28), FIXTURES / source
    snippets = [hit.snippet for hit in library.search("e", folder, limit=200).hits]
    queries = [max(chance.choice(snippets).split(), key=len).swapcase() for _ in range(2)]
    sifted = [library.search(query, folder) for query in queries]
    monkeypatch.setattr("supervise.commands.search.telling_words", lambda text: [])
    assert sifted == [library.search(query, folder) for query in queries]


def test_saved_usage_orders_the_sessions_unless_they_have_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    (folder := tmp_path / "projects/shop").mkdir(parents=True)
    for day in (1, 2, 3):
        session(folder, f"day-{day}", rows(day, prompt=f"Find the needle {day}."))
    unsaved = library.search("needle")
    supervise("usage")
    outlined, outline_of = [], searching.outline_of
    monkeypatch.setattr(searching, "outline_of", lambda tree: outlined.append(tree) or outline_of(tree))
    assert library.search("needle") == unsaved
    assert not outlined
    session(folder, "day-1", rows(1) + rows(9, prompt="Find the needle 9."))
    assert "needle 9" in library.search("needle", limit=1).model_dump_json()
    assert len(outlined) == 1
