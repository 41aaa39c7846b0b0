"""Figures as questions for a SAT solver."""
