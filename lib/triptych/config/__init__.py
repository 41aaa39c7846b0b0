"""Turns overrides and experiments into validated points. Hydra composes them here alone."""
