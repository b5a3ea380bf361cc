"""Gemini CLI sessions: one or more files for the root, and one for each worker."""
