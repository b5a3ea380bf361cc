"""What each agent did, step by step."""
