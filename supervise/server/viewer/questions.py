"""What the Search and Usage screens have done in the background. That process loads none of the web server."""

from collections.abc import Iterator

from supervise.commands.kit.queries import Query
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.usage_filter import UsageFilter


def hits(query: Query, source: str | None, limit: int, settings: Settings) -> Iterator[object]:
    """Each run's hits, then the search's end."""
    from supervise.commands.search import Search

    search = Search(query, source, settings, limit)
    yield from search
    yield search.end


def spend(source: str | None, wanted: UsageFilter, settings: Settings) -> Iterator[object]:
    """The runs' spend, then its profile, which may take much longer."""
    from supervise.commands.usage import spend_of_runs

    yield spend_of_runs(source, settings, wanted, None)
    from supervise.commands.profile import profile
    from supervise.record.profile import Changes

    yield profile(source, settings, wanted, Changes())
