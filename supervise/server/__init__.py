"""The servers that commands start. They listen on this machine only."""
