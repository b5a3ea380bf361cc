"""Many runs at once: spreading the work, saving its results, and finding the sessions on this machine."""
