"""`supervise show`"""

import re
from typing import Any

import click

from supervise.cli import options as shared
from supervise.cli.streams import emit_paged, on_terminal, terminal
from supervise.cli.typed import prefer_short_names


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
@shared.worker
@click.option("--step", "steps", metavar="N[:M]", callback=_steps, help="Only step N, or steps N to M, unfolded.")
@click.option("--full", is_flag=True, help="Do not fold long tool results.")
@shared.together(shared.keep_secrets, shared.no_write)
@shared.together(shared.format_option("text", "markdown", "json"), shared.run_reading)
def command(
    run: str | None, last: bool, worker: str | None, steps: range | None, kind: str | None, **options: Any
) -> None:
    """Read one agent's whole conversation.

    It has the task, replies and tool calls of the supervisor, or of --worker, with each step's number, time and cost.

    On a terminal it goes through your pager. In text, long tool results are folded: only their start is shown.
    """
    prefer_short_names(kind)
    full, kind = options.pop("full"), kind or "text"
    settings = shared.settings_from(options)
    run = shared.one_run(run, last, settings)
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
