"""Masks or removes the run text in a finished report, which may be from a release that did neither."""

import json
from typing import Any

from supervise.base.measured import NEVER_HAS
from supervise.base.secrets import mask, mask_path
from supervise.documents.report import Report
from supervise.parse.placeholders import path_placeholder, placeholder
from supervise.record.text_fields import NAMES_OF_RUN, NOT_TEXT_IN_REPORTS, PATHS


def with_safe_text(report: Report, *, no_text: bool) -> Report:
    def text(key: str, value: str) -> str:
        if not no_text:
            return mask(value)
        if key == "unavailable":
            return NEVER_HAS * value.startswith(NEVER_HAS) + placeholder(value)
        return path_placeholder(value) if key in PATHS else placeholder(value)

    def rewritten(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [rewritten(key, inner) for inner in value]
        if key in NAMES_OF_RUN and isinstance(value, str):
            return mask_path(value)
        if not isinstance(value, dict):
            return text(key, value) if isinstance(value, str) and key not in NOT_TEXT_IN_REPORTS else value
        if key == "settledVerdicts" and not isinstance(value.get("unavailable"), str):
            return {word if word.isalpha() else text(key, word): count for word, count in value.items()}
        return {name: rewritten(name, inner) for name, inner in value.items()}

    return Report.model_validate_json(json.dumps(rewritten("", json.loads(report.to_json()))))
