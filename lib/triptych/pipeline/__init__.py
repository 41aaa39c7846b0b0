"""From a config to a run folder. Knows no subject."""
