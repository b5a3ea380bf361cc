"""Spend in a row of a kind whose spend is not counted."""

from supervise.base.findings import Note
from supervise.base.text import excerpt
from supervise.parse.losses import lose_rows
from supervise.record.journal import Event
from supervise.record.tree import Journal

_COUNTED = ("metered", "settled", "cancelled")
# In loops and Runtime, their spend is a running total, or is repeated by a close.
_RESTATED = ("progress", "execution-result")


def note_stray_spend(journal: Journal, row: Event, name: str, notes: list[Note], *, is_own_form: bool) -> None:
    """Makes the sums floors. Other programs' formats go on growing, so in those only a near miss counts."""
    # Only Runtime wraps its rows in a tree.
    is_strict = is_own_form and row.root is None
    if not is_strict and (row.kind in _RESTATED or row.id not in journal.nodes):
        return
    from difflib import get_close_matches

    kind = excerpt(row.kind) or ""
    near = get_close_matches(kind[:40].lower(), _COUNTED, 1, 0.7)
    if near or is_strict or not kind:
        # With no likeness in the name, the field that holds the spend says what was meant.
        nearest = near[0] if near else "metered" if row.spend else "settled"
        message = f'A row of kind "{kind}" has spend that is not counted; the nearest kind is "{nearest}"'
        notes.append(Note("misspelt-kind", message, row.id, f"{name}:{row.line}"))
        hides = ("spend",) if nearest == "metered" else ("spend", "ends")
        lose_rows(journal, f"{name} has spend in a row of unknown kind", hides)
