"""What `codex exec --json` prints."""
