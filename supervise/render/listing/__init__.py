"""The list of runs in the viewer."""
