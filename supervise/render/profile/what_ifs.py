"""The what-ifs as sentences."""

from supervise.base.measured import NEVER_HAS, Unavailable, known_part
from supervise.base.money import usd
from supervise.base.text import counted
from supervise.documents.profile import WhatIf

ASSUMPTION = "Each assumes the same work."
_CACHES = {"cache-1h": "A one-hour cache", "cache-5m": "A five-minute cache"}
# Less than this rounds to nothing.
_LEAST_USD = 0.000001


def _subject(change: str) -> str:
    kind, _, value = change.partition(" ")
    if kind == "compact-at":
        return f"Compacting at {int(value):,} tokens"
    if kind == "reprice":
        who, _, model = value.partition("=")
        agents = {"supervisor": "the supervisor", "workers": "the workers"}.get(who, f"the {who} workers")
        return f"Running {agents} on {model}"
    return _CACHES[change]


def sentence(what_if: WhatIf) -> str:
    subject, saved = _subject(what_if.change), what_if.saves_usd
    if isinstance(saved, Unavailable):
        return f"{subject} cannot be priced: {saved.unavailable.removeprefix(NEVER_HAS)}."
    if abs(saved) < _LEAST_USD:
        return f"{subject} would change nothing."
    effect = f"save about {usd(saved)}" if saved > 0 else f"cost {usd(-saved)} more"
    apart = f", apart from {counted(what_if.runs_left_out, 'run')} that cannot be replayed"
    return f"{subject} would {effect}{apart if what_if.runs_left_out else ''}."


def ranked(what_ifs: list[WhatIf]) -> list[WhatIf]:
    """The largest saving first. Nobody asked about the cache lifetimes, so one is listed only where it matters."""
    listed = [one for one in what_ifs if one.change not in _CACHES or abs(known_part(one.saves_usd)) >= _LEAST_USD]
    return sorted(listed, key=lambda one: (isinstance(one.saves_usd, Unavailable), -known_part(one.saves_usd)))


def sentences(what_ifs: list[WhatIf]) -> list[str]:
    is_same = all(one.saves_usd == 0 for one in what_ifs if one.change in _CACHES)
    return [*map(sentence, ranked(what_ifs)), *(["Another cache lifetime would change nothing."] if is_same else [])]
