"""Parses every artifact of a bundle, once."""

from msgspec import UNSET, Struct
from msgspec.structs import replace

from supervise.base.errors import require_type
from supervise.base.findings import Note
from supervise.base.lines import read_lines
from supervise.base.measured import Measured, Unavailable, floored, is_not_applicable, missing, or_none
from supervise.base.namesakes import name_endings
from supervise.parse.cross_check import check_rows, check_total
from supervise.parse.journal import read_journal
from supervise.parse.loops.account import read_account
from supervise.parse.loops.steers import gather_steers
from supervise.parse.loops.worker_files import LOG, PATCH, evidence_bytes, match_files, read_worker_files, split_name
from supervise.parse.masked_text import Secrets, admit
from supervise.parse.own_spend import assign_journal_spend, assign_stored_sessions, mark_short_spend
from supervise.parse.repeats import drop_repeats, may_repeat
from supervise.record.bundle import Bundle, StoredSession
from supervise.record.journal import Event
from supervise.record.tree import Journal, Traits, Tree, WorkerFiles


class _BrainCall(Struct, gc=False):
    at: str | float | None = None
    finish_reason: str | None = None


def parse_tree(bundle: Bundle) -> Tree:
    """The run's nodes and all that is known about each. Never raises on what the artifacts hold.

    Secrets in its text are masked. The raw artifacts may still hold some.
    """
    require_type(bundle, Bundle, "bundle", "a Bundle, as `read` gives")
    bundle, secrets = admit(bundle), Secrets()
    notes, traits = list(bundle.notes), _traits(bundle)
    secrets.mask_own(None, [note.message for note in notes if note.code != "secret-seen"], "notes")
    journal = read_journal(bundle, traits, notes, secrets)
    bundle = _with_masked_stems(bundle, secrets)
    account = read_account(bundle, traits, or_none(journal))
    judging = bundle.judge_calls if isinstance(bundle.judge_calls, Unavailable) else _judge_calls(bundle.judge_calls)
    secrets.mask_own(None, [account, judging])
    unmatched = read_worker_files(bundle.worker_files, notes, has_ended=account.has_ended)
    secrets.mask(unmatched, lambda files: (files.stem,))
    if bundle.original_sizes:
        _restore_sizes(unmatched, dict(bundle.original_sizes))
    workers = []
    if isinstance(journal, Journal):
        workers, unmatched = journal.workers, match_files(journal, unmatched, notes) if unmatched else []
        for worker, ending in zip(workers, name_endings([(one.name, one.label) for one in workers]), strict=True):
            worker.name_ending = ending
        for key, transcript in bundle.transcripts:
            if key in journal.nodes:
                journal.nodes[key].transcripts.append(transcript)
        if not traits.has_supervisor:
            # A lone agent's stream was turned into a journal, and only its runner knows whether it has ended.
            journal.cut_off = next((note.message for note in notes if note.code == "torn-line"), None)
        check_rows(journal, account, bundle.journal_name)
        assign_journal_spend(journal, account.state)
        if mismatch := check_total(journal, account, unmatched, bundle.journal_name):
            notes.append(mismatch)
        mark_short_spend(journal)
    steering = gather_steers(bundle, journal, unmatched, notes, secrets, has_ended=account.has_ended)
    evidence = evidence_bytes(bundle.worker_files, journal, unmatched)
    cut_off = _cut_off_replies(bundle, or_none(journal), notes, has_ended=account.has_ended)
    notes += secrets.findings(journal.nodes.values() if isinstance(journal, Journal) else (), unmatched)
    tree = Tree(bundle, traits, account, journal, workers, unmatched, steering, evidence, cut_off, judging, notes)
    return add_stored_sessions(tree, bundle.stored_sessions) if or_none(bundle.stored_sessions) else tree


def _with_masked_stems(bundle: Bundle, secrets: Secrets) -> Bundle:
    if isinstance(folder := bundle.worker_files, Unavailable):
        return bundle
    names = [name.replace(stem := split_name(name)[0], secrets.stem(stem), 1) for name in folder]
    return (
        bundle if names == [*folder] else replace(bundle, worker_files=dict(zip(names, folder.values(), strict=True)))
    )


def _judge_calls(data: bytes) -> list[Event]:
    lines = read_lines(data, "the grader's calls", Event)
    return lines.rows + [Event("metered", reason=why, marker=True) for why in (lines.why_partial, lines.cut_off) if why]


def _restore_sizes(found: list[WorkerFiles], sizes: dict[str, int]) -> None:
    for files in found:
        files.patch_bytes = sizes.get(files.stem + PATCH, files.patch_bytes)
        files.evidence_bytes = sizes.get(files.stem + LOG, files.evidence_bytes)


def add_stored_sessions(tree: Tree, sessions: list[StoredSession] | Unavailable) -> Tree:
    """Gives a tree that has none yet its workers' stored sessions, as if its bundle had held them."""
    tree.bundle = replace(tree.bundle, stored_sessions=sessions)
    if isinstance(sessions, list):
        assign_stored_sessions(tree.known_workers, sessions, secrets := Secrets())
        tree.notes += secrets.findings(tree.known_workers)
    return tree


def _traits(bundle: Bundle) -> Traits:
    """The only reader of `kind`, which stands in for the facts that the bundle does not state."""
    is_session = bundle.kind == "session"
    supervised = bundle.kind != "solo" if bundle.has_supervisor is UNSET else bundle.has_supervisor
    return Traits(
        has_supervisor=supervised,
        expects_workers=supervised and not is_session if bundle.expects_workers is UNSET else bundle.expects_workers,
        gives_verdicts=not is_session if bundle.gives_verdicts is UNSET else bundle.gives_verdicts,
        has_folder=not is_session if bundle.has_folder is UNSET else bundle.has_folder,
        is_graded=not (is_session and is_not_applicable(bundle.judge)),
        needs_score=bundle.needs_score,
    )


def _cut_off_replies(bundle: Bundle, journal: Journal | None, notes: list[Note], *, has_ended: bool) -> Measured[int]:
    if journal and "truncations" in (journal.root.spawn.records or ()):
        return floored(sum(bool(call.truncated) for call in journal.root.records), journal.lost_spend)
    if isinstance(bundle.brain_log, Unavailable):
        return bundle.brain_log
    lines = read_lines(bundle.brain_log, "brain.jsonl", _BrainCall)
    notes += lines.notes()
    if may_repeat([call.at for call in lines.rows if call.at is not None]):
        drop_repeats(lines, bundle.brain_log, lambda call: call.at is not None)
    reasons = [call.finish_reason for call in lines.rows]
    if not any(reasons):
        return missing("brain.jsonl " + ("has no finish_reason" if bundle.brain_log.strip() else "is empty"))
    return floored(reasons.count("length"), lines.losses(has_ended=has_ended))
