"""Does again, for the tasks, what a script or a notebook did before it called `sweep`."""

import contextlib
import importlib
import sys
from dataclasses import dataclass
from typing import Any

is_replaying = False
"""While it is true, a module that would start a run of its own is stopped."""


@dataclass(frozen=True)
class Statement:
    """An import, or a statement that sets a library's option."""

    text: str
    values: dict[str, Any]
    """The values of the variables that it names."""
    is_at_the_top: bool
    """Whether importing the script does it too."""


@dataclass(frozen=True)
class Prelude:
    """A script's or a notebook's imports and settings."""

    script: str
    """The script's name as a module, if it guards its call and so can be imported."""
    arguments: tuple[str, ...]
    """Its command line, if its top level reads that."""
    statements: tuple[Statement, ...]

    def __call__(self) -> None:
        """Repeat the imports and settings in this process."""
        global is_replaying
        is_replaying = True
        try:
            is_imported = bool(self.script) and self._import_the_script()
            for statement in self.statements:
                if not (is_imported and statement.is_at_the_top):
                    # It may have failed in the notebook too, or need what only that machine has.
                    with contextlib.suppress(Exception, SystemExit):
                        exec(statement.text, dict(statement.values))
        finally:
            is_replaying = False

    def _import_the_script(self) -> bool:
        usual, sys.argv = sys.argv, [f"{self.script}.py", *self.arguments]
        try:
            script = importlib.import_module(self.script)
        except (Exception, SystemExit):  # a cluster's node may lack a file that it reads
            return False
        finally:
            sys.argv = usual
        sys.modules["__main__"].__file__ = script.__file__  # for the pools that a task spawns
        return True
