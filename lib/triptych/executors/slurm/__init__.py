"""Ray workers as Slurm jobs."""
