import subprocess
import sys

import pytest

from supervise.readers.source import BUILT_IN, Source, built_in

from kit import SAMPLE_RUN


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_sources_line_says_what_it_overrides(name):
    entry, own = BUILT_IN[name], type(built_in(name))
    assert entry.is_harness == (own.homes is not Source.homes)
    assert entry.has_options == (bool(own.flags) or own.prepare is not Source.prepare)


def test_a_report_on_a_run_folder_imports_no_source_that_it_does_not_ask():
    script = "import sys, supervise.cli; supervise.cli.run(sys.argv[1:]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, "report", SAMPLE_RUN, "--no-write"], text=True)
    sources = {name.split(".")[3] for name in loaded.split() if name.startswith("supervise.readers.sources.")}
    assert sources == {"harbor", "directory", "opencode"}
