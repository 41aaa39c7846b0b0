"""`triptych completion`, which serves the Tab key in bash and zsh.

Where it offers nothing, the shell offers files.
"""

import argparse
import contextlib
import itertools
import os
from pathlib import Path

from ..base.errors import TriptychError
from .arguments import COMMANDS, command_parser

_SETUP = """[ -z "$ZSH_VERSION" ] || { autoload -U +X bashcompinit && bashcompinit; }
complete -o default -o nospace -C 'triptych completion' triptych"""


def completion_command(_: argparse.Namespace) -> None:
    """Print the shell's set-up code or, when the shell asks, the completions of the last word."""
    if (line := os.getenv("COMP_LINE")) is None:
        print(_SETUP)
        return
    *before, last = line[: int(os.getenv("COMP_POINT", len(line)))].split(" ")
    with contextlib.suppress(TriptychError, OSError):
        for word in sorted(_words_after(list(filter(None, before))[1:], last)):
            if word.startswith(last):
                # To bash, what follows an = is a word of its own.
                rest = word.partition("=")[2] if "=" in last else word
                print(rest + (" " if not word.endswith("=") else ""))


def _words_after(before: list[str], last: str) -> list[str]:
    if not before:
        return list(COMMANDS)
    if before[0] not in COMMANDS:
        return []
    if last.startswith("-"):
        return [name for name in command_parser(before[0]).flags if name.startswith("--")]
    follows = dict(itertools.pairwise(before))
    if before[0] not in ("run", "submit"):
        runs = Path(follows.get("--out", "results")).glob("*/manifest.json")
        return ["latest", *(run.parent.name for run in runs)]
    from ..config.config_folders import Catalogue

    if "=" in last:
        group, catalogue = last.partition("=")[0], Catalogue(follows.get("--config-dir"))
        names = catalogue.options(group) if group.isidentifier() else ()
        return [f"{group}={name}" for name in names]
    from .key_reference import key_groups

    job = next((word[4:] for word in before if word.startswith("job=")), "")
    groups = key_groups(follows.get("--config-dir"), [job])
    keys = (name for entries in groups.values() for name, _, _ in entries)
    return [f"{name}=" for name in ("job", "experiment", "executor", *keys)]
