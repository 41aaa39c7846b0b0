"""Makes a job of a command line."""

import keyword
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..base.errors import InputError, excerpt
from ..base.fingerprint import fingerprint
from ..base.machine import runs_elsewhere
from ..definitions.config_builder import build
from ..definitions.input_reader import InputFiles
from ..programs.command import TEMPLATE, Command
from ..runtime.facts.kinds import SCRIPT
from ..tracking.importing import TYPED
from ..tracking.pickling import portable
from ..tracking.portable import Portable
from .settings import ReadConfig, section

COMMAND = "<command>:"
"""What stands in place of a job's name when the job is a command."""
KEYS = ("command", TEMPLATE, "read.format", "read.pattern", "read.file")


def command_job(values: Mapping[str, Any], files: InputFiles) -> tuple[str, dict[str, Portable]]:
    """Check a command, and return its job's target and code, from the values of `KEYS`."""
    words = words_of(values["command"])
    read = build(ReadConfig, section(dict(values), "read."), "read.", files)
    template = None
    if name := values.get(TEMPLATE):
        template = Path(name).name, files.open(str(name)).text()
    program, scripts = words[0], [word for word in words[1:] if SCRIPT.fullmatch(word)]
    if "{" not in program and not shutil.which(program):
        if Path(program).is_file():
            fix = f"Write ./{program}" if "/" not in program else f"Run `chmod +x {program}`"
            raise InputError(f"{program} cannot be run as it is. {fix}.")
        if not runs_elsewhere.get():
            raise InputError(
                f"there is no program {excerpt(program)}. "
                f"Give each word apart, and its path from {Path.cwd()}."
            )
    own = [
        word for word in ([program] if "/" in program else []) + scripts[:1] if _is_the_users(word)
    ]
    label = Path((scripts or [program])[0]).stem
    command = Command(
        label, tuple(words), read.format, read.pattern, read.file, template, tuple(own)
    )
    for gap in command.gaps:
        if keyword.iskeyword(gap) or gap == "rng":
            raise InputError(f"{{{gap}}} cannot be a key. Write {{{gap}_}}.")
        if gap == TEMPLATE and not template:
            raise InputError("the command has {template}. Add template=FILE.")
    target = f"{TYPED}:{re.sub(r'[^A-Za-z0-9]', '_', label)}_{fingerprint(words)[:8]}"
    return target, {target: portable(command, label)}


def words_of(command: Any) -> list[str]:
    """Return the words of a command, which is a list, or text to split as a shell would."""
    try:
        words = shlex.split(command) if isinstance(command, str) else [*map(str, command)]
    except (ValueError, TypeError) as error:
        raise InputError(f"cannot read the command {excerpt(command)}: {error}.") from None
    if not words:
        raise InputError("the command is empty. Write it after --, like -- ./sim --rate {x}")
    return words


def _is_the_users(word: str) -> bool:
    """Return whether a word is a file inside the working folder, which can be saved and sent."""
    return not os.path.isabs(word) and ".." not in word.split("/") and os.path.isfile(word)
