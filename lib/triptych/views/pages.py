"""Renders HTML from a job's own Jinja templates. Values are escaped, so users' text stays text."""

import contextlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from markupsafe import Markup

from ..runs.query_output import json_value
from .blocks import cell_text

_SHARED = Path(__file__).with_name("page")


def render(template: Path, **values: Any) -> Markup:
    """Return the HTML of a Jinja template, filled with the values.

    A template may `{% include "head.html" %}`, and `{{ inline("a.js") }}` a file beside it.
    """
    return Markup(_templates(template.parent).get_template(template.name).render(**values))


@cache
def _templates(folder: Path) -> Any:
    import jinja2

    loader = jinja2.FileSystemLoader([folder, _SHARED])
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    with contextlib.suppress(OSError, RuntimeError):  # compiling takes longer than rendering
        templates.bytecode_cache = jinja2.FileSystemBytecodeCache()
    templates.policies["json.dumps_function"] = lambda value, **_: json.dumps(
        json_value(value), separators=(",", ":")
    )
    templates.filters["cell"] = cell_text
    templates.globals["inline"] = lambda name: Markup(loader.get_source(templates, name)[0])
    return templates
