"""HTML from a job's own Jinja templates."""

from ..views.pages import render

__all__ = ["render"]
