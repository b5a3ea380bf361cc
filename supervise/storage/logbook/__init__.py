"""Writes the logbook. `readers/sources/logbook` reads it."""
