"""How many cores the running task was granted."""

from contextvars import ContextVar

granted_cores = ContextVar("granted_cores", default=1)
