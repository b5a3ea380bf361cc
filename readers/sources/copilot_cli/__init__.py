"""GitHub Copilot CLI sessions: one file of events for the root, its workers and all resumes."""
