"""What a job adds to the command line: flags for `show` and `export`, and whole commands."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..base.errors import InputError
from ..definitions.input_file import InputFile


@dataclass(frozen=True)
class Flag:
    """A flag, `--name VALUE`, that a view adds to commands.

    A flag with no default picks something, so only views that have it answer.
    """

    name: str
    help: str
    kind: type[int] | type[str] = str
    """An int is a whole number from 0."""
    default: Any = None
    commands: tuple[str, ...] = ("show", "export")

    def __post_init__(self) -> None:
        if self.name in ("out", "output", "point", "top", "config_dir", "help", "suffix"):
            raise InputError(f"--{self.name} is Triptych's own. Give the view's flag another name.")


@dataclass(frozen=True)
class Choice:
    """What the user picked out of a run. Each of the view's flags is an attribute too."""

    top: int = 10
    suffix: str = ""
    """The suffix of the file to write, where that decides the format."""
    flags: Mapping[str, Any] = field(default_factory=dict)

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["flags"][name]
        except KeyError:
            raise AttributeError(f"the view has no flag --{name}") from None


class Call(Protocol):
    """One use of a job's own command."""

    @property
    def argument(self) -> str | None:
        """Return the argument as it was typed, or None if there is none."""

    @property
    def choice(self) -> Choice:
        """Return what the user picked with the command's flags."""

    @property
    def names_a_run(self) -> bool:
        """Return whether an argument was given that names a run."""

    def view(self) -> Any:
        """Return the view of the run that the argument names, or of the latest."""

    def file(self) -> InputFile:
        """Return the file that the argument names."""


@dataclass(frozen=True)
class Command:
    """A job's own command, `triptych NAME [ARGUMENT] -o FILE`. It writes what `action` returns."""

    name: str
    help: str
    action: Callable[[Call], bytes]
    argument: str
    """What the argument may be, for `--help`."""
    output: str
    """The file to write if there is no `-o`."""
