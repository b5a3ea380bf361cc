"""Steps and their text come from one scanner, so they fit each other."""

import pytest
from scanned import bundle_of, said, transcript_in

from supervise.metrics.steps.pairing import with_text
from supervise.record.steps import Received, ToolUse

from kit import FIXTURES

SESSIONS = sorted(FIXTURES.glob("copilot-cli/*/session-state/*/events.jsonl"))
PI = sorted(FIXTURES.glob("pi/*/sessions/*/*.jsonl"))
MINI = sorted(FIXTURES.glob("mini-swe-agent/**/*.traj.json"))
TRIALS = sorted(path.parents[1] for path in FIXTURES.glob("harbor/**/*__*/agent/trajectory.json"))
SAMPLES = {"copilot-cli": SESSIONS, "pi": PI, "swe-agent": MINI, "harbor": TRIALS}


@pytest.mark.parametrize("name", SAMPLES)
def test_every_step_has_its_text_and_a_report_holds_none(name):
    paired = 0
    for path in SAMPLES[name]:
        bundle = bundle_of(name, path)
        for agent, reference in bundle.transcripts:
            source, _, rest = reference.partition(":")
            if source != name:
                continue
            rows = bundle.journal.steps[agent]
            assert not any(getattr(row, "said", None) for row in rows)
            steps = [row for row in rows if not (isinstance(row, Received) or getattr(row, "marker", None))]
            for index, message in with_text(steps, transcript_in(name, *rest.rsplit("#", 1)).messages):
                if index is None:
                    assert not message.is_step
                elif not steps[index].internal:
                    assert message
                    paired += 1
                    if isinstance(steps[index], ToolUse) and steps[index].chars:
                        assert len(message.said.text) == steps[index].chars
    assert paired > 10


@pytest.mark.parametrize("name", SAMPLES)
def test_a_missing_file_is_a_gap(tmp_path, name):
    transcript = transcript_in(name, tmp_path / "gone.json")
    assert transcript.messages == []
    assert "gone.json" in transcript.gap


@pytest.mark.parametrize("name", ["copilot-cli", "pi", "swe-agent"])
def test_a_file_that_is_cut_short_gives_its_start(tmp_path, name):
    whole = SAMPLES[name][0]
    data = whole.read_bytes()
    (path := tmp_path / whole.name).write_bytes(data[: len(data) * 3 // 4])
    transcript = transcript_in(name, path)
    assert said(transcript, "prompt")[0] == said(transcript_in(name, whole), "prompt")[0]
    assert transcript.gap
