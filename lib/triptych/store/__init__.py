"""Results by key, kept in `out/.store` so that no task is computed twice."""
