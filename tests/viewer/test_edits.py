import json

import pytest

from supervise.render.conversation.edits import edit_in

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-a\n+b\n*** End Patch"


@pytest.mark.parametrize(
    ("given", "diff"),
    [
        ({"file_path": "a.py", "old_string": "x\na", "new_string": "x\nb"}, " x\n-a\n+b"),
        ({"filePath": "a.py", "oldString": "a", "newString": ""}, "-a"),
        ({"path": "a.py", "old_str": "a", "new_str": "b"}, "-a\n+b"),
        ({"path": "a.py", "edits": [{"oldText": "a", "newText": "b"}] * 2}, "-a\n+b\n@@\n-a\n+b"),
        ({"file_path": "a.py", "content": "a\nb\n"}, "+a\n+b"),
        ({"command": "str_replace_editor str_replace a.py --old_str 'a 1' --new_str 'b 2'"}, "-a 1\n+b 2"),
        ({"patchText": PATCH}, PATCH),
        ({"command": ["apply_patch", PATCH]}, PATCH),
        (PATCH, PATCH),
    ],
)
def test_each_harness_s_edit_is_a_diff(given, diff):
    assert edit_in(given if isinstance(given, str) else json.dumps(given)).diff == diff


@pytest.mark.parametrize("given", ['{"file_path": "a.py"}', '{"content": "hello"}', "[1]", "ls", '{"command": "ls"}'])
def test_other_calls_are_no_edits(given):
    assert edit_in(given) is None


def test_no_argument_is_lost():
    given = {"file_path": "a.py", "old_string": "a", "new_string": "b", "replace_all": True}
    assert edit_in(json.dumps(given)).others == {"file_path": "a.py", "replace_all": True}
