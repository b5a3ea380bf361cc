"""A `run-report-round.json` that `round` wrote."""

from pydantic import ValidationError

from supervise.base.errors import SuperviseError
from supervise.documents.rollup import Rollup


def read_rollup(data: bytes, name: str) -> Rollup:
    try:
        return Rollup.model_validate_json(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        raise SuperviseError(f"{name} is not a rollup that this version reads ({where}: {first['msg']})") from None
