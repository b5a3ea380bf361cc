"""Whether the run worked, and why."""
