"""The searches and bounds that find the fewest whites for one board."""
