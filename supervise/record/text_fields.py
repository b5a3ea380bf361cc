"""Which fields hold a run's text. Masking, `secret-seen`, `--no-text`, saved bundles and old reports all go by this.

A field has one name in every row, file and report. In JSON from outside, a field that is not named here counts as text.
"""

# The text that a report draws on, with what a finding calls it.
TEXT = {
    "title": "title",
    "label": "label",
    "task": "task",
    **dict.fromkeys(("cwd", "workspaceDir"), "folder"),
    "result": "result",
    **dict.fromkeys(("error", "fault", "reason", "end_reason"), "error"),
    **dict.fromkeys(("status", "verdict", "note", "rationale", "failedTests"), "verdict"),
    "message": "messages",
    **dict.fromkeys(("edited", "changed", "filesChanged", "patchPath", "path"), "paths"),
    **dict.fromkeys(("target", "reached", "copied"), "tool calls"),
    "failures": "test results",
    "claim": "replies",
    "stem": "log's name",
    "evidence": "evidence",
    "notes": "notes",
}
# Where a parsed row keeps other rows with text.
HOLDERS = frozenset({"state", "judge", "steers"})
PATHS = frozenset(name for name, kind in TEXT.items() if kind in ("folder", "paths"))
LABELS = frozenset({"label", "worker", "toWorker"})
VERDICTS = frozenset({"verdict", "sup_verdict"})

# The objects that the parser looks into. In any other, even the keys may be text.
OBJECTS = frozenset({
    "event", "events", "spend", "spent", "tokens", "receipt", "model", "providerModel", "identity", "verdict",
    "result", "error", "tree", "nodes", "spendGaps", "spentTotal", "recoveredSpend", "realness", "record", "down",
    "delivery", "workerCounts", "total",
})  # fmt: skip

# An id, a time, a model's name or a fixed word.
NOT_TEXT = frozenset({
    "id", "root", "parent", "ownedTreeRoot", "workerId", "agentId", "requestId", "operationId", "receiptId",
    "messageId", "profileDigest", "digest", "iid", "arm", "at", "until", "startedAt", "completedAt", "model",
    "models", "driverModel", "workerModel", "provider", "tier", "region", "agentType", "name", "kind", "type",
    "status", "sup_status", "direction", "effect", "finish_reason", "records", "hides", "completes", "does",
    "callId", "errorName", "from", "wait", "errorDigest",
})  # fmt: skip
# The same in a report, which we wrote. In a run's own files, a `code` or a `source` may be anything.
NOT_TEXT_IN_REPORTS = NOT_TEXT | {
    "schema", "harness", "endedAt", "generatedAt", "spawnedAt", "parentId", "nodeId", "supStatus", "source",
    "supervisorWallSource", "totalUsdSource", "failureCategory", "failureCause", "code", "severity",
}  # fmt: skip
# They tell one run from another, so they stay, with their secrets masked.
NAMES_OF_RUN = frozenset({"runRef", "instanceId", "arm", "tag", "supervisorId"})
