"""Claude Code's workers, whose steps Harbor mixes into the root's."""

from msgspec import Struct

from supervise.readers.sources.harbor.trajectory import AtifStep, Call, Result, text_of

UNNAMED = "sidechain"


class Sidechain(Struct):
    steps: list[AtifStep] = []
    # None is the agent whose trajectory this is.
    parent: str | None = None
    call: Call | None = None


def split_sidechains(steps: list[AtifStep]) -> tuple[list[AtifStep], dict[str, Sidechain]]:
    """The agent's own steps, and its workers by id. A worker that only a tool result names has no steps."""
    own: list[AtifStep] = []
    chains: dict[str, Sidechain] = {}
    for step in steps:
        (chains.setdefault(key, Sidechain()).steps if (key := _owner(step)) else own).append(step)
    for step in steps:
        for result in step.results:
            if (call := step.call_of(result)) and call.argument("prompt") and (key := _worker_named(result, chains)):
                chain = chains.setdefault(key, Sidechain())
                if chain.call is None and key != _owner(step):
                    chain.parent, chain.call = _owner(step), call
    return own, chains


def _owner(step: AtifStep) -> str | None:
    return step.extra.agent_id or UNNAMED if step.extra and step.extra.is_sidechain else None


def _worker_named(result: Result, chains: dict[str, Sidechain]) -> str | None:
    metadata = result.extra.tool_result_metadata if result.extra else None
    details = metadata.tool_use_result if metadata else None
    if isinstance(details, dict) and isinstance(key := details.get("agentId"), str):
        return None if UNNAMED in chains else key
    # A worker's own tool results have no details, so the id is looked for in the result itself.
    content = text_of(result.content) or ""
    return next(
        (key for key, chain in chains.items() if chain.call is None and key != UNNAMED and key in content), None
    )
