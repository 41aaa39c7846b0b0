"""The jobs that ship: each joins a subject to the pipeline."""
