"""Sending a run to a Ray or Slurm cluster, following it, and bringing it home."""
