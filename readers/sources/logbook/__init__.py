"""The logbook: the figures of sessions, kept after their files are gone."""
