"""Runs task processes on this machine, or under Ray, on a cluster or in Slurm jobs."""
