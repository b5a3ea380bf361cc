"""Where a parsed run holds secrets, masked or not."""

from collections.abc import Callable, Iterator

from supervise.base.findings import Note
from supervise.base.measured import or_none
from supervise.base.secrets import MASK, secret_spans
from supervise.base.text import listed
from supervise.record.run_files import Judge, error_text
from supervise.record.tree import Node, Tree, WorkerFiles

# The agent, if any; the kind of text; and the text.
Place = tuple[Node | None, str, str | None]
# Each with its kind.
_Texts = list[tuple[str, str | None]]


def places_of_secrets(tree: Tree) -> list[Place]:
    owned = _texts(tree)
    # One look at all of it settles nearly every run.
    if not _has_secret("\n".join([text for _, texts in owned for _, text in texts if text])):
        return []
    return [(node, kind, text) for node, texts in owned for kind, text in texts if text and _has_secret(text)]


def _has_secret(text: str) -> bool:
    return MASK in text or bool(secret_spans(text))


def secrets_seen(places: list[Place], label: Callable[[str], str] = str) -> Iterator[Note]:
    """One finding for each agent."""
    kinds: dict[Node | None, dict[str, None]] = {}
    for node, kind, _ in places:
        kinds.setdefault(node, {})[kind] = None
    for node, found in kinds.items():
        whose = "the run" if node is None else f'"{label(node.label)}"' if node.depth else "the supervisor"
        yield Note(
            "secret-seen", f"A secret was masked in the {listed(list(found))} of {whose}", node.id if node else None
        )


def _texts(tree: Tree) -> list[tuple[Node | None, _Texts]]:
    """Those of the run as a whole, and then each agent's."""
    account, journal = tree.account, or_none(tree.journal)
    state, judge = account.state, or_none(account.judge) or Judge()
    texts: _Texts = [
        ("title", state.title),
        ("task", state.task),
        ("folder", state.workspace_dir),
        ("error", account.fault),
        ("error", account.end_reason),
        ("error", error_text(state.error)),
        ("verdict", or_none(account.status)),
        ("verdict", or_none(account.verdict)),
        ("verdict", judge.note),
        ("verdict", judge.rationale),
        ("verdict", error_text(judge.error)),
    ]
    texts += [("notes", note.message) for note in tree.notes if note.code != "secret-seen"]
    for files in tree.unmatched_files:
        texts += _in_files(files)
    if not journal:
        return [(None, texts)]
    texts.append(("notes", "\n".join([*journal.lost_workers, *journal.lost_ends, *journal.lost_steers])))
    texts.append(("notes", "\n".join([*journal.lost_spend, *journal.lost_time])))
    return [(None, texts), *[(node, _in_node(node)) for node in journal.nodes.values()]]


def _in_node(node: Node) -> _Texts:
    texts: _Texts = [("label", node.label), ("task", node.task), ("folder", node.cwd), ("result", node.result)]
    for close in node.closes:
        texts += ("result", close.result), ("error", close.reason)
        if isinstance(close.verdict, str):
            texts.append(("verdict", close.verdict))
    for steer in node.steers.values():
        texts.append(("steers", steer.message))
    if node.edited:
        texts.append(("paths", "\n".join(node.edited)))
    if node.tools:
        texts.append(("tool calls", "\n".join([tool.target for tool in node.tools if tool.target])))
        texts.append(("tool errors", "\n".join([tool.error for tool in node.tools if tool.error])))
    texts.append(("notes", "\n".join({row.reason for row in node.records if row.reason})))
    return texts + _in_files(node.files) if node.files else texts


def _in_files(files: WorkerFiles) -> _Texts:
    # Most of a run's text is evidence, which was masked as it was read.
    evidence = MASK if MASK in (files.evidence or "") else None
    paths = "\n".join(files.changed or ())
    return [("log's name", files.stem), ("evidence", evidence), ("error", files.error), ("paths", paths)]
