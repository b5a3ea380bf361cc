"""`supervise show`"""

import re
from typing import Any

import click
from msgspec.structs import replace

from supervise.cli import options as shared
from supervise.cli.streams import emit_paged, on_terminal, terminal


def _steps(ctx: click.Context, param: click.Parameter, given: str | None) -> range | None:
    if given is None:
        return None
    found = re.fullmatch(r"(\d{1,12})(?::(\d{1,12}))?", given)
    if not found or not (steps := range(int(found[1]), int(found[2] or found[1]) + 1)):
        raise click.BadParameter("expected a step's number, such as 12, or the first and the last, such as 12:20")
    return steps


@click.command(
    "show",
    cls=shared.TakesRun,
    epilog=shared.examples(
        "show --last",
        "show --last --worker reviewer --step 12:20",
        "show traces.jsonl --format markdown > conversation.md",
    ),
)
@click.argument("run", required=False)
@shared.last
@click.option(
    "--worker", metavar="ID", help="Whose conversation. Give its id, its name or a part of either. Default: supervisor."
)
@click.option("--step", "steps", metavar="N[:M]", callback=_steps, help="Only step N, or steps N to M, unfolded.")
@click.option("--full", is_flag=True, help="Do not fold long tool results.")
@click.option("--keep-secrets", is_flag=True, help="Do not mask the secrets in the transcript.")
@shared.together(shared.format_option("text", "markdown", "json"), shared.run_reading)
def command(
    run: str | None, last: bool, worker: str | None, steps: range | None, kind: str | None, **options: Any
) -> None:
    """Read one agent's whole conversation.

    It has the agent's task, replies and tool calls in order, with each step's number, time and cost. RUN is what
    `supervise report` takes.

    On a terminal it goes through your pager. In text, long tool results are folded: only their start is shown.
    """
    if (run is None) != last:
        raise click.UsageError("Give either RUN (a file, a folder or a session's id) or --last.")
    shared.repeat_in_show_commands(options)
    full, keep_secrets, kind = options.pop("full"), options.pop("keep_secrets"), kind or "text"
    settings = replace(shared.settings_from(options), masks_transcripts=not keep_secrets)
    if run is None:
        run = shared.latest_session(settings)
    from supervise.commands.show import read_conversation

    agent = read_conversation(run, settings, worker, steps, folds=kind == "text" and not full and steps is None)
    if kind == "json":
        from supervise.export.conversation import conversation_document

        text = conversation_document(agent).to_json().decode()
    elif kind == "markdown":
        from supervise.render.conversation.markdown import conversation_markdown

        text = conversation_markdown(agent)
    else:
        from supervise.render.conversation.terminal import conversation_text

        text = conversation_text(agent, terminal() if on_terminal() else None)
    emit_paged(text, kind)
