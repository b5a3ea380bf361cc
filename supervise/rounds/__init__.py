"""Many runs at once: spreading the work, and saving its results."""
