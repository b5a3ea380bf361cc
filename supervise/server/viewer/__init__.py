"""The web app of `supervise view`, with a module for each screen."""
