"""Sends a run to a Ray or Slurm cluster, follows it, and fetches its folder."""
