"""The viewer's addresses. None of them names a file."""

from urllib.parse import urlencode


def address(path: str, **query: object) -> str:
    """Values that are None or empty are left out. A list repeats its name."""
    given = urlencode(
        {name: value for name, value in query.items() if value not in (None, "")}, doseq=True, errors="replace"
    )
    return f"{path}?{given}" if given else path


def run_address(key: str, agent: str | None = None, step: int | None = None) -> str:
    return address(f"/run/{key}", agent=agent, step=step)
