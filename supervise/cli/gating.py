"""Turns gate options into checks, and checks into an exit code."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from supervise.base.errors import SuperviseError, UsageError
from supervise.cli.streams import warn
from supervise.commands.kit.outputs import Finished, protect
from supervise.commands.kit.settings import Settings
from supervise.readers.stores.disk import DISK
from supervise.storage.files import save

if TYPE_CHECKING:
    from supervise.documents.comparison import Comparisons
    from supervise.documents.report import Report
    from supervise.documents.rollup import Rollup
    from supervise.stats.gates import Check

_GATE_FAILED = 3


class Gates:
    """Call `check` before the document is printed, and `exit_code` last."""

    def __init__(self, options: dict[str, Any], baseline: str | None = None) -> None:
        """Takes its options out of `options`. A requirement that does not parse fails here, before any work."""
        self.junit: str | None = options.pop("junit")
        # Or an earlier command's passing file would stand for this one, if it fails before its gates.
        with suppress(OSError):
            if self.junit and b"<testsuite " in (start := DISK.read(self.junit, 300)) and b'name="supervise ' in start:
                os.unlink(os.path.realpath(self.junit))
        self._strict = options.pop("strict")
        self._allow_ungraded = options.pop("allow_ungraded", False)
        self._no_regression = options.pop("fail_on_regression", False)
        if self._no_regression and baseline is None:
            raise click.UsageError("--fail-on-regression needs --baseline.")
        self._checks: list[Check] = []
        self._misuse: UsageError | None = None
        self._requirements = []
        if required := options.pop("require"):
            from supervise.stats.gates import parse_requirement

            self._requirements = [parse_requirement(text) for text in required]

    def protect(self, settings: Settings, inputs: Iterable[str | None]) -> Settings:
        """Keeps the JUnit file off the command's inputs."""
        return protect(settings, [self.junit], inputs)

    def check(self, document: "Report | Rollup | Comparisons") -> list[str]:
        """A sentence for each gate that fails."""
        if not (self._requirements or self._strict or self._no_regression):
            return []
        from supervise.stats.gates import check_requirement, regression_checks, strict_check

        output = document.model_dump(mode="json") if self._requirements else {}
        try:
            self._checks = [
                check_requirement(one, output, allow_ungraded=self._allow_ungraded) for one in self._requirements
            ]
        except UsageError as error:
            # Raised last, so that a mistyped path costs neither the output nor a recorded sweep.
            self._misuse = error
        if self._no_regression and document.schema_id != "tangle.supervisor-run@1":
            self._checks += regression_checks(document.comparisons, allow_ungraded=self._allow_ungraded)
        if self._strict:
            self._checks.append(strict_check(document))
        return self._failures()

    def exit_code(self) -> int:
        """Says which gates failed, and writes the JUnit file."""
        if self._misuse:
            raise self._misuse
        for sentence in (failures := self._failures()):
            warn(sentence)
        if self.junit:
            from supervise.render.round.junit import render_junit

            save(self.junit, render_junit(click.get_current_context().info_name or "", self._checks))
        return _GATE_FAILED if failures else 0

    def finish(self, done: Finished[Any]) -> int:
        """`exit_code`, after which any write that failed fails the command."""
        code = 0
        try:
            code = self.exit_code()
        except UsageError:
            raise
        except SuperviseError as error:
            done.failures.append(str(error))
        done.checked()
        return code

    def _failures(self) -> list[str]:
        return [f"Gate failed: {check.detail}" for check in self._checks if not check.passed]
