"""Every name, argument, flag, field and column that users may rely on is a line of surface.txt."""

import inspect
from pathlib import Path

import click

import supervise
from supervise import cli
from supervise.base.findings import KINDS
from supervise.documents.comparison import Comparisons
from supervise.documents.conversation import Conversation
from supervise.documents.diff import Diff
from supervise.documents.listings import HistoryRow, SessionRow, Status
from supervise.documents.live import RoundSnapshot, RunSnapshot
from supervise.documents.profile import Profile
from supervise.documents.rollout import RolloutRow
from supervise.documents.search import SearchResult
from supervise.documents.usage import Usage
from supervise.export.rollout import RolloutOptions
from supervise.export.tables import TABLES
from supervise.readers.source import RunOptions

from generate import journal_schema


def argument(parameter):
    return str(parameter.replace(annotation=parameter.empty))


def library():
    for name in supervise.__all__:
        thing = getattr(supervise, name)
        if inspect.isfunction(thing) or thing in (supervise.Bundle, supervise.Run, supervise.Unavailable):
            parameters = inspect.signature(thing).parameters.values()
            yield f"python {name}({', '.join(argument(p) for p in parameters if p.kind != p.KEYWORD_ONLY)})"
            for keyword in (p for p in parameters if p.kind == p.KEYWORD_ONLY):
                yield f"python {name}(*, {keyword.name if thing is supervise.Bundle else argument(keyword)})"
        elif thing in (supervise.Store, supervise.Reader, supervise.Source):
            yield from (f"python {name}.{member}" for member in vars(thing) if not member.startswith("_"))
        else:
            yield f"python {name}"
    yield from (f"python option {name}" for name in RunOptions.__annotations__)
    yield from (f"rollout option {name}" for name in RolloutOptions.__struct_fields__)


def commands():
    top = click.Context(cli.commands)
    for name in cli.commands.list_commands(top):
        for parameter in cli.commands.get_command(top, name).params:
            for spelling in parameter.opts + parameter.secondary_opts:
                for choice in getattr(parameter.type, "choices", [""]):
                    yield f"command {name} {spelling} {choice}{' (needed)' * parameter.required}".strip()


def kinds(schema):
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return "|".join(map(kinds, options))
    if "enum" in schema or "const" in schema:
        return "|".join(map(repr, schema.get("enum") or [schema["const"]]))
    inner = schema.get("items") or schema.get("additionalProperties")
    name = schema.get("$ref", "").rpartition("/")[2] or schema.get("type", "any")
    return f"{name}[{kinds(inner)}]" if isinstance(inner, dict) else name


def documents():
    for model in (
        supervise.Report,
        supervise.Rollup,
        Comparisons,
        Conversation,
        SearchResult,
        Diff,
        Usage,
        Profile,
        RolloutRow,
        SessionRow,
        HistoryRow,
        Status,
        RunSnapshot,
        RoundSnapshot,
    ):
        schema = model.model_json_schema()
        for name, definition in {**schema["$defs"], model.__name__: schema}.items():
            yield from (f"json {name}.{key}: {kinds(field)}" for key, field in definition["properties"].items())
    for name, table in TABLES.items():
        yield from (f"column {name}.{column.name}: {column.kind.__name__}" for column in table.columns())
    yield from (f"finding {code}: {kind.severity}" for code, kind in KINDS.items())


def journal():
    for name, shape in journal_schema()["$defs"].items():
        yield from (f"journal {name}.{key}" for key in shape["properties"])


# Seams for the built-in sources, which are neither documented nor promised.
INTERNAL = {
    *(f"python Source.{member}" for member in ("copied_session", "copies_among", "names_for")),
    *(f"python Source.{member}" for member in ("takes_any_name", "why_no_run", "flags", "prepare")),
    *(f"python Source.{member}" for member in ("holds_workers", "worker_sessions", "transcripts")),
    *(f"python Source.{member}" for member in ("homes", "home_folders", "session_id", "paths_in_hook", "text_files")),
    *("python Source.own_files", "python Source.with_verdicts"),
    *("python Run(*, verdict_file=None)", "python Run(*, doubt=None)"),
    *("python Run(*, cell=None)", "python Run(*, is_loose_spend=False)"),
    *("python Run(*, contents=b'')", "python Run(*, is_one_of_many=False)"),
}
OFFERED = {*library(), *commands(), *documents(), *journal()} - INTERNAL
PROMISED = set(Path(__file__).with_name("surface.txt").read_text("utf-8").splitlines())


def test_no_promise_is_broken():
    assert sorted(PROMISED - OFFERED) == []


def test_nothing_becomes_public_by_accident():
    assert sorted(OFFERED - PROMISED) == []
