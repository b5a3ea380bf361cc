"""How a saved rollup stands against its round now, without analysing anything."""

from functools import cache

from supervise.base.errors import SuperviseError
from supervise.base.secrets import mask_path
from supervise.commands.kit.settings import Settings
from supervise.documents.listings import Status
from supervise.documents.rollup import Cell
from supervise.readers.find.discovery import require_runs
from supervise.readers.kit.artifacts import join
from supervise.readers.results.saved_rollup import read_rollup
from supervise.readers.stores import named_stamp, read_named
from supervise.storage.cache.results import SavedResult, SavedResults, decode_manifest
from supervise.storage.reports import ROUND_STEM


def status_of(out: str, report_dir: str | None, settings: Settings) -> Status:
    store, root, runs = require_runs(out, settings.searching)
    source = join(report_dir or out, f"{ROUND_STEM}.json")
    try:
        rollup = read_rollup(read_named(source), source)
    except SuperviseError as error:
        raise SuperviseError(f"{error}. Run `supervise round` first.") from None
    saved = SavedResults(store.ref(root), None, writable=False).load()
    cells = {mask_path(cell.run_ref): cell.model_copy(update={"report": None}) for cell in rollup.per_cell}
    stamp_now = cache(named_stamp)

    def is_current(result: SavedResult) -> bool:
        manifest = decode_manifest(result.manifest)
        return manifest.inputs.unchanged(store) and all(
            stamp_now(file) == was for file, was in manifest.named_files.items()
        )

    new, changed, unchecked = [], [], []
    for run in runs:
        ref = run.ref(store)
        shown = mask_path(ref)
        if (cell := cells.pop(shown, None)) is None:
            new.append(shown)
        elif ref not in saved:
            unchecked.append(shown)
        # `compare` and `export` renew saved results, but not the rollup.
        elif not is_current(saved[ref]) or Cell.model_validate_json(saved[ref].summary) != cell:
            changed.append(shown)
    return Status(new=new, changed=changed, gone=list(cells), unchecked=unchecked, rollup=rollup)
