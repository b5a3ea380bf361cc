"""What the one writer works out for every source."""

import json

from supervise.readers.kit.agents import Agent, End, Instruction, ModelCall, Session, Turn
from supervise.readers.kit.journal import session_journal
from supervise.record.journal import Tokens


def rows(agent, *agents):
    journal = session_journal(Session("any", list(agents))).encoded()
    return [row for row in map(json.loads, journal.splitlines()) if row["id"] == agent]


def test_a_call_in_two_transcripts_counts_once_with_its_final_count():
    root = Agent("root", steps=[ModelCall(None, Tokens(10, 1), id="call", is_final=False)])
    worker = Agent("w", "root", steps=[ModelCall(None, Tokens(10, 7), id="call")], transcript="any:file#w")

    def tokens(agent):
        return [row["spend"]["tokens"] for row in rows(agent, root, worker) if row["kind"] == "metered"]

    assert tokens("root") == [{"input": 10, "output": 7}]
    assert tokens("w") == [{"input": 0, "output": 0}]


def test_turns_without_times_keep_their_order():
    worker = Agent("w", "root", turns=[Turn(None, End(None, "done")), Turn(None)], told=[End(None, "cancelled")])
    kinds = [row["kind"] for row in rows("w", Agent("root"), worker)]
    assert kinds == ["spawned", "settled", "follow-up", "cancelled"]


def test_a_worker_without_a_transcript_lives_as_its_parent_was_told():
    sent = [Instruction(20, "while busy"), Instruction(30, "just as it ended")]
    worker = Agent("w", "root", started_at=10, told=[End(30, "done")], instructions=sent, transcript_missing=True)
    found = rows("w", Agent("root"), worker)
    assert [row["kind"] for row in found] == ["spawned", "settled", "follow-up", "steer", "lost"]
    assert found[3]["message"] == "while busy"
    assert "spend" not in found[4]
