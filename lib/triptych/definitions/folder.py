"""`Folder`: the type of a parameter that gets the task's own folder."""

import inspect
import re
from collections.abc import Callable
from pathlib import PosixPath
from typing import Any


class Folder(PosixPath):
    """A task's own folder. What the task leaves there is part of its result.

    A task that was stopped finds it as it left it, so it is also the place for checkpoints.
    """


def folder_parameter(function: Callable[..., Any]) -> tuple[str, int | None] | None:
    """Return the name and position of a function's `Folder` parameter, or None if it has none.

    The position is None if the parameter is keyword-only.
    """
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    home = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})
    for place, parameter in enumerate(parameters):
        hint = parameter.annotation
        if isinstance(hint, str) and (written := re.fullmatch(r"(\w+\.)*(\w+)( \| None)?", hint)):
            is_ours = written[2] == "Folder" and (written[1] or "Folder" not in home)
            hint = Folder if is_ours else home.get(written[2])
        if Folder in (hint, *getattr(hint, "__args__", ())):
            return parameter.name, None if parameter.kind is parameter.KEYWORD_ONLY else place
    return None
