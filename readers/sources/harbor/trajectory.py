"""The parts of an ATIF trajectory that are read."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from supervise.base.lines import read_document
from supervise.base.measured import Measured, Unavailable, broken
from supervise.base.text import shorten
from supervise.readers.kit.artifacts import read_artifact
from supervise.readers.kit.scribe import binary_part
from supervise.readers.stores.base import Store
from supervise.record.journal import Amount, TokenCount

NEWEST_MINOR = 8
_VERSION = re.compile(r"ATIF-v1\.(\d{1,4})")


class CacheWrites(Struct):
    ephemeral_1h_input_tokens: TokenCount | None = None


class Searches(Struct):
    web_search_requests: TokenCount | None = None


class MetricsExtra(Struct):
    """Each writer has its own names."""

    cache_creation_input_tokens: TokenCount | None = None
    cache_creation: CacheWrites | None = None
    cache_write_input_tokens: TokenCount | None = None
    cache_write_tokens: TokenCount | None = None
    reasoning_output_tokens: TokenCount | None = None
    reasoning_tokens: TokenCount | None = None
    thoughts_tokens: TokenCount | None = None
    # Our own export writes a floor here, in place of the count.
    prompt_tokens_at_least: TokenCount | None = None
    completion_tokens_at_least: TokenCount | None = None
    server_tool_use: Searches | None = None
    service_tier: str | None = None
    speed: str | None = None
    is_garbled: bool = False

    def mark_garbled(self, names: set[str]) -> None:
        self.is_garbled = any(
            name.startswith("cache") or name in ("reasoning_tokens", "thoughts_tokens") for name in names
        )


class Metrics(Struct):
    prompt_tokens: TokenCount | None = None
    completion_tokens: TokenCount | None = None
    cached_tokens: TokenCount | None = None
    cost_usd: Amount | None = None
    extra: MetricsExtra | None = None

    def mark_garbled(self, names: set[str]) -> None:
        # Without its cached part, the input would all be priced as fresh.
        if "cached_tokens" in names or (self.extra and self.extra.is_garbled):
            self.prompt_tokens = None


class Total(Struct, rename=lambda name: f"total_{name}"):
    prompt_tokens: TokenCount | None = None
    completion_tokens: TokenCount | None = None
    cached_tokens: TokenCount | None = None
    cost_usd: Amount | None = None

    def mark_garbled(self, names: set[str]) -> None:
        if "cached_tokens" in names:
            self.prompt_tokens = None


class Reference(Struct):
    trajectory_id: str | None = None
    trajectory_path: str | None = None
    session_id: str | None = None


class Call(Struct):
    tool_call_id: str = ""
    function_name: str = "unknown"
    arguments: Any = None

    def argument(self, *names: str) -> str | None:
        """The first of these arguments that is text."""
        given = self.arguments if isinstance(self.arguments, dict) else {}
        return next((given[name] for name in names if isinstance(given.get(name), str)), None)


class ResultMetadata(Struct):
    is_error: bool | None = None
    tool_use_result: Any = None


class ResultExtra(Struct):
    is_error: bool | None = None
    tool_result_is_error: bool | None = None
    tool_result_metadata: ResultMetadata | None = None


class Media(Struct):
    """It lies in a file of its own."""

    media_type: str | None = None


class Part(Struct):
    text: str | None = None
    source: Media | None = None


class Result(Struct):
    source_call_id: str | None = None
    content: str | list[Part] | None = None
    subagent_trajectory_ref: list[Reference] | None = None
    extra: ResultExtra | None = None

    @property
    def failed(self) -> bool:
        extra = self.extra or ResultExtra()
        metadata = extra.tool_result_metadata
        return bool(extra.is_error or extra.tool_result_is_error or (metadata and metadata.is_error))


class Observation(Struct):
    results: list[Result] = []


class StepExtra(Struct):
    is_sidechain: bool | None = None
    agent_id: str | None = None
    stop_reason: str | None = None


class AtifStep(Struct):
    step_id: int | None = None
    source: str | None = None
    timestamp: str | None = None
    model_name: str | None = None
    message: str | list[Part] | None = None
    reasoning_content: str | None = None
    tool_calls: list[Call] | None = None
    observation: Observation | None = None
    metrics: Metrics | None = None
    is_copied_context: bool | None = None
    llm_call_count: int | None = None
    extra: StepExtra | None = None

    @property
    def results(self) -> list[Result]:
        return self.observation.results if self.observation else []

    def references(self) -> Iterator[tuple[Reference, Call | None]]:
        """Each with the call that it answers."""
        for result in self.results:
            for reference in result.subagent_trajectory_ref or ():
                yield reference, self.call_of(result)

    def call_of(self, result: Result) -> Call | None:
        return next((call for call in self.tool_calls or () if call.tool_call_id == result.source_call_id), None)


class WriterExtra(Struct):
    cwd: str | None = None
    agent_path: str | None = None


class Writer(Struct):
    name: str | None = None
    version: str | None = None
    model_name: str | None = None
    extra: WriterExtra | None = None


class Exported(Struct):
    """What `export --to atif` adds, since ATIF has no place for it."""

    label: str | None = None
    status: str | None = None
    spawned_at: str | float | None = None
    ended_at: str | float | None = None
    agent_type: str | None = None
    partial: str | None = None


class Extra(Struct):
    supervise: Exported | None = None


class Trajectory(Struct):
    schema_version: str = ""
    session_id: str | None = None
    trajectory_id: str | None = None
    agent: Writer = field(default_factory=Writer)
    steps: list[AtifStep] = []
    final_metrics: Total | None = None
    continued_trajectory_ref: str | None = None
    subagent_trajectories: "list[Trajectory] | None" = None
    extra: Extra | None = None

    @property
    def exported(self) -> Exported | None:
        return self.extra.supervise if self.extra else None

    @property
    def dialect(self) -> str | None:
        """Whose habits its steps have. Our own export has none, whichever harness it names."""
        return None if self.exported else self.agent.name

    @property
    def minor_version(self) -> int | None:
        return int(match[1]) if (match := _VERSION.fullmatch(self.schema_version)) else None

    @property
    def lacks_steps(self) -> bool:
        return not self.steps or any((step.step_id or 0) > len(self.steps) or not step.source for step in self.steps)

    def files_named(self) -> Iterator[str]:
        references = (reference for step in self.steps for reference, _ in step.references())
        yield from filter(None, (self.continued_trajectory_ref, *(one.trajectory_path for one in references)))
        for embedded in self.subagent_trajectories or ():
            yield from embedded.files_named()


def text_of(content: str | list[Part] | None) -> str | None:
    if not isinstance(content, list):
        return content
    texts = (binary_part(part.source.media_type) if part.source else part.text for part in content)
    return "\n".join(filter(None, texts))


def is_all_text(content: str | list[Part] | None) -> bool:
    return not isinstance(content, list) or not any(part.source for part in content)


def load(store: Store, path: str) -> Measured[Trajectory]:
    name = path.rpartition("/")[2]
    found = read_document(read_artifact(store, path, name), name, Trajectory)
    if isinstance(found, Unavailable) or found.minor_version is not None:
        return found
    version = shorten(found.schema_version, 40) or "missing"
    return broken(f"the schema_version of {name} is {version}, and only ATIF-v1 can be read")
