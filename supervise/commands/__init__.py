"""One module for each command. The command line and the library both call these."""
