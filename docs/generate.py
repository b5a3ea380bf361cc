"""Writes the pages and schemas that follow from the code: `make docs`. A test fails when they are stale."""

import json
from pathlib import Path

import click
import msgspec

from supervise import cli
from supervise.base.findings import KINDS
from supervise.documents import blocks
from supervise.documents.base import camel, metrics_of
from supervise.documents.comparison import Arm, Behaviour, Comparison, Comparisons
from supervise.documents.conversation import Conversation
from supervise.documents.diff import Diff
from supervise.documents.live import RoundSnapshot, RunSnapshot
from supervise.documents.profile import Profile
from supervise.documents.report import Report
from supervise.documents.rollout import RolloutRow
from supervise.documents.rollup import Rollup
from supervise.documents.rows import WorkerRow
from supervise.documents.search import SearchResult
from supervise.documents.usage import Usage
from supervise.export.tables import TABLES
from supervise.record.journal import Event

REFERENCE = Path(__file__).with_name("reference")
MARK = "<!-- The rest of this page is written by `make docs`. -->\n"

_SCHEMAS = {
    "report": Report,
    "rollup": Rollup,
    "compare": Comparisons,
    "conversation": Conversation,
    "search": SearchResult,
    "diff": Diff,
    "usage": Usage,
    "profile": Profile,
    "rollout": RolloutRow,
    "watch": RunSnapshot,
    "watch-round": RoundSnapshot,
}
_SECTIONS = {
    "The report": Report,
    "`orchestration`": blocks.Orchestration,
    "`decision`": blocks.Decision,
    "`economics`": blocks.Economics,
    "`economics.brain` and `economics.workers`": blocks.RoleSpend,
    "`economics.perWorker`": WorkerRow,
    "`outcome`": blocks.Outcome,
    "`diagnosis`": blocks.Diagnosis,
    "The rollup": Rollup,
    "`arms`": Arm,
    "`comparisons`": Comparison,
    "`comparisons[].behaviour`": Behaviour,
}
_TYPES = {int: "integer", float: "float", bool: "boolean", str: "text"}


def table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def metrics() -> str:
    sections = []
    for title, model in _SECTIONS.items():
        rows = [
            [f"`{camel(name)}`", "" if metric.unit == "detail" else metric.unit, metric.definition]
            for name, metric in metrics_of(model).items()
        ]
        sections.append(f"## {title}\n\n{model.__doc__}\n\n{table(['Field', 'Unit', 'Definition'], rows)}")
    rows = [[f"`{code}`", kind.severity, kind.when, kind.advice] for code, kind in KINDS.items()]
    return "\n".join([*sections, f"## Findings\n\n{table(['Code', 'Severity', 'When', 'What to try'], rows)}"])


def columns() -> str:
    sections = []
    for name, declared in TABLES.items():
        rows = [[f"`{column.name}`", _TYPES[column.kind], column.definition] for column in declared.columns()]
        sections.append(f"## `{name}`\n\n{table(['Column', 'Type', 'Definition'], rows)}")
    return "\n".join(sections)


def commands() -> str:
    top = click.Context(cli.commands, info_name="supervise", terminal_width=110, **cli.commands.context_settings)
    sections = []
    for name in cli.commands.list_commands(top):
        command = cli.commands.get_command(top, name)
        sections.append(f"## `{name}`\n\n```text\n{command.get_help(click.Context(command, top, name))}\n```\n")
    return "\n".join(sections)


def journal_schema() -> dict:
    _, shapes = msgspec.json.schema_components([Event])
    row = shapes["Event"]
    # One is set while reading, and the others are Runtime's envelopes.
    for name in ("line", "root", "event", "events"):
        del row["properties"][name]
    row |= {"description": "One line of a journal. See journal.md.", "required": ["kind", "id"]}
    return {"title": "Journal row", "$ref": "#/$defs/Event", "$defs": shapes}


def generated() -> dict[Path, str]:
    files = {}
    for write in (metrics, columns, commands):
        page = REFERENCE / f"{write.__name__}.md"
        files[page] = f"{page.read_text('utf-8').partition(MARK)[0]}{MARK}\n{write()}"
    schemas = {name: model.model_json_schema() for name, model in _SCHEMAS.items()} | {"journal": journal_schema()}
    for name, body in schemas.items():
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **body}
        files[REFERENCE / f"schemas/{name}.json"] = json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8")
