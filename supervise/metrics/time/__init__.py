"""When each agent worked."""
