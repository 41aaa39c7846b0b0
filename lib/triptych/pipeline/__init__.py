"""Takes a run through its stages: from a checked config, through the engine, to a run folder."""
