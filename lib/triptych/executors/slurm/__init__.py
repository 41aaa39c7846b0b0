"""Runs Ray workers as Slurm jobs."""
