"""`tangle.rollout.v1`: one row for each agent of a run. Keys are snake_case, and unknown is null."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Split = Literal["search", "dev", "holdout", "canary"]
_LEFT_OUT_IF_ABSENT = Field(exclude_if=lambda value: value is None)


class _Part(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        serialize_by_alias=True,
        validate_by_name=True,
        defer_build=True,
    )


class Task(_Part):
    suite: str
    instance_id: str
    split: Split
    seed: int | None
    rep: int


class Policy(_Part):
    harness: str | None
    harness_version: str | None
    model: str | None
    provider: str | None
    profile_commit: str | None = None
    prompt_hash: str | None = None
    config_hash: str | None = None
    agent_profile_cell_id: str | None
    sampling: dict[str, float] | None = None


class Function(_Part):
    name: str
    arguments: str


class ToolCall(_Part):
    id: str
    type: Literal["function"] = "function"
    function: Function


class Message(_Part):
    """In OpenAI's chat form."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str | None
    reasoning_content: Annotated[str | None, _LEFT_OUT_IF_ABSENT] = None
    tool_calls: Annotated[list[ToolCall] | None, _LEFT_OUT_IF_ABSENT] = None
    tool_call_id: Annotated[str | None, _LEFT_OUT_IF_ABSENT] = None
    name: Annotated[str | None, _LEFT_OUT_IF_ABSENT] = None


class Step(_Part):
    kind: Literal["llm", "tool"]
    name: str
    status: Literal["ok", "error"]
    duration_ms: Annotated[int | None, Field(alias="durationMs")]


class RolloutOutcome(_Part):
    reward: float | None
    reward_source: str | None
    verdict: dict[str, bool | int | float | None] | str | None
    metrics: dict[str, bool | int | float | str | None]
    is_completed: bool
    is_truncated: bool
    error: str | None
    realness_gated: bool


class Cost(_Part):
    """The agent's own. A figure that is only a floor is null here, and `<name>_at_least` in `outcome.metrics`."""

    usd: float | None
    tokens_in: int | None
    tokens_out: int | None
    tokens_reasoning: int | None
    cache_read: int | None
    cache_write: int | None
    wall_s: float | None


class Artifacts(_Part):
    patch_path: str | None
    run_dir: str | None
    transcript_ref: str | None


class Provenance(_Part):
    captured_at: str
    capture: Literal["backfill"] = "backfill"
    gap: Annotated[str | None, _LEFT_OUT_IF_ABSENT] = None


class RolloutRow(_Part):
    """One agent's part in a run: its task, transcript, reward and cost."""

    schema_id: Annotated[Literal["tangle.rollout.v1"], Field(alias="schema")] = "tangle.rollout.v1"
    rollout_id: str
    parent_rollout_id: str | None
    run_id: str
    experiment_id: str | None
    candidate_id: str | None
    generation: int | None
    candidate_index: int | None
    role: Literal["supervisor", "worker", "agent"]
    task: Task
    policy: Policy
    tool_defs: list[dict[str, object]] = []
    outcome: RolloutOutcome
    cost: Cost
    artifacts: Artifacts
    provenance: Provenance
    steps: Annotated[list[Step] | None, _LEFT_OUT_IF_ABSENT] = None
    messages: list[Message] = []
