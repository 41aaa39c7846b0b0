"""The model of a season of the game Fork Knight: its players, queues and matches."""
