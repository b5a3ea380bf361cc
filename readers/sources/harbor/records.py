"""What Harbor records of a trial, beside the agent's own files."""

import re
from typing import Any

from msgspec import UNSET, Struct, UnsetType, field

from supervise.base.lines import read_document
from supervise.base.measured import Measured, Unavailable, or_none
from supervise.base.text import encodable
from supervise.base.times import instant
from supervise.readers.kit.artifacts import join, read_artifact
from supervise.readers.sources.harbor.files import head
from supervise.readers.sources.harbor.trajectory import Total
from supervise.readers.stores.base import Store
from supervise.record.journal import Amount, TokenCount

NEWEST_RESULT = 1
_RETRIES = re.compile(rb'"n_retries"\s*:\s*(\d{1,9})')
_RETRY_LINE = re.compile(rb"Trial (\S+) failed with exception [^\n]*Retrying")
_VERIFIER_ERRORS = ("Reward", "Verifier", "AddTestsDir", "DownloadVerifierDir")


class ModelUsage(Struct):
    n_input_tokens: TokenCount | None = None
    n_output_tokens: TokenCount | None = None
    n_cache_tokens: TokenCount | None = None
    cost_usd: Amount | None = None

    def mark_garbled(self, names: set[str]) -> None:
        if "n_cache_tokens" in names:
            self.n_input_tokens = None


class AgentResult(ModelUsage):
    # It adds up only one file's steps, so it is no total.
    model_usage: dict[str, ModelUsage | None] | None = None

    @property
    def total(self) -> Total:
        """It has no dollars if Harbor lacked the price of a model, and so counted that model as free."""
        models = filter(None, (self.model_usage or {}).values())
        lacks_a_price = any(model.cost_usd == 0 and model.n_input_tokens for model in models)
        usd = None if lacks_a_price else self.cost_usd
        return Total(self.n_input_tokens, self.n_output_tokens, self.n_cache_tokens, usd)


class Task(Struct, frozen=True):
    name: str | None = None
    path: str | None = None


class AgentConfig(Struct):
    name: str | None = None
    import_path: str | None = None
    model_name: str | None = None
    kwargs: dict[str, Any] | None = None
    skills: Any = None
    mcp_servers: Any = None
    resume_trajectory: bool | UnsetType | None = UNSET
    load_trajectory: str | UnsetType | None = UNSET

    def __post_init__(self) -> None:
        # Settings are compared by their JSON, in which one that is off must equal one that an older version lacks.
        self.resume_trajectory, self.load_trajectory = self.resume_trajectory or UNSET, self.load_trajectory or UNSET


class Config(Struct):
    task: Task = Task()
    agent: AgentConfig | None = None


class ModelInfo(Struct):
    name: str | None = None


class AgentInfo(Struct):
    name: str | None = None
    version: str | None = None
    model_info: ModelInfo | None = None


class Timing(Struct):
    started_at: str | None = None
    finished_at: str | None = None


class Failure(Struct):
    exception_type: str = "an exception"
    exception_message: str | None = None
    occurred_at: str | None = None

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.exception_type, self.exception_message)))


class Rewards(Struct):
    rewards: dict[str, Any] | None = None


class Stage(Struct):
    """One run of the agent and then the verifier: a whole trial, or one step of a task that has several."""

    step_name: str | None = None
    agent_result: AgentResult | None = None
    exception_info: Failure | None = None
    agent_execution: Timing | None = None
    verifier: Timing | None = None


class TrialResult(Stage):
    schema_version: int | None = None
    task_name: str | None = None
    started_at: str | None = None
    config: Config | None = None
    agent_info: AgentInfo = field(default_factory=AgentInfo)
    environment_setup: Timing | None = None
    verifier_result: Rewards | None = None
    reward_valid: bool | None = None
    step_results: list[Stage] | None = None

    def mark_garbled(self, names: set[str]) -> None:
        if "reward_valid" in names:
            self.reward_valid = False

    @property
    def stages(self) -> list[Stage]:
        return self.step_results or [self]

    @property
    def failure(self) -> Failure | None:
        return next((stage.exception_info for stage in (self, *self.stages) if stage.exception_info), None)

    @property
    def agent_failure(self) -> Failure | None:
        """The first exception that came before the verifier."""
        pairs = [(self.exception_info, self.stages[-1]), *((stage.exception_info, stage) for stage in self.stages)]
        return next((error for error, stage in pairs if error and not _is_the_verifiers(error, stage)), None)


def _is_the_verifiers(error: Failure, stage: Stage) -> bool:
    if error.exception_type.startswith(_VERIFIER_ERRORS):
        return True
    # Older versions give an exception's time in the local zone, with no offset, so it cannot be compared.
    at = instant(error.occurred_at) if (error.occurred_at or "").endswith(("Z", "+00:00")) else None
    began = instant(stage.verifier.started_at) if stage.verifier else None
    return at is not None and began is not None and at > began


class Trial(Struct):
    folder: str
    result: Measured[TrialResult]
    config: Config

    @property
    def name(self) -> str:
        return self.folder.rpartition("/")[2]

    @property
    def task(self) -> str | None:
        result, task = or_none(self.result), self.config.task
        return (result and result.task_name) or task.name or (task.path or "").rstrip("/").rpartition("/")[2] or None

    @property
    def agent(self) -> AgentInfo:
        if not isinstance(self.result, Unavailable) and self.result.agent_info.name:
            return self.result.agent_info
        agent = self.config.agent or AgentConfig()
        return AgentInfo(agent.name or agent.import_path, None, ModelInfo((agent.model_name or "").split("/", 1)[-1]))

    @property
    def arm(self) -> str | None:
        agent = self.agent
        return "__".join(filter(None, (agent.name, (agent.model_info or ModelInfo()).name))) or None


def read_trial_records(store: Store, folder: str) -> Trial:
    result = read_document(read_artifact(store, join(folder, "result.json"), "result.json"), "result.json", TrialResult)
    if not isinstance(result, Unavailable) and result.config:
        return Trial(folder, result, result.config)
    config = read_document(read_artifact(store, join(folder, "config.json"), "config.json"), "config.json", Config)
    return Trial(folder, result, or_none(config) or Config())


def why_retried(store: Store, trial: Trial) -> str | None:
    """A retry deletes the earlier try. The job's result counts retries, and only its log says whose they were."""
    job = trial.folder.rpartition("/")[0]
    counted = _RETRIES.search(head(store, join(job, "result.json")))
    if counted and not int(counted[1]):
        return None
    names = _RETRY_LINE.findall(or_none(read_artifact(store, join(job, "job.log"), "job.log")) or b"")
    if encodable(trial.name).encode() in names:
        return "Harbor retried this trial and deleted the earlier try"
    if counted and len(names) < int(counted[1]):
        return "Harbor deleted the earlier tries of retried trials, and job.log does not say which"
    return None
