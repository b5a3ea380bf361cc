"""Finds the runs that a path, a folder or this machine holds."""
