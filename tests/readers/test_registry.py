import pytest

from supervise.readers.source import BUILT_IN, Source, built_in


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_sources_line_says_what_it_overrides(name):
    entry, own = BUILT_IN[name], type(built_in(name))
    assert entry.is_harness == (own.homes is not Source.homes)
    assert entry.has_options == (bool(own.flags) or own.prepare is not Source.prepare)
