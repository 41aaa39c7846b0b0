"""Where task processes run: on this machine, or under Ray."""
