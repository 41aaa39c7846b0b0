"""The `triptych` command: one short message and an exit status, whatever goes wrong."""

import contextlib
import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from ..base import interrupts
from ..base.errors import InputError, TriptychError
from ..base.text import printable, redact
from .arguments import COMMANDS, parse

INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_AFTER_INTERRUPT = {
    "run": "Finished tasks are stored: run the same command to resume.",
    "submit": "A submitted run carries on: see `triptych status`, `logs` and `stop`.",
}


def main(words: Sequence[str] | None = None) -> int:
    """Run the command in `words`, or else in `sys.argv`, and return its exit status."""
    arguments = list(sys.argv[1:] if words is None else words)

    def dispatch() -> None:
        if os.name == "nt":
            raise InputError("on Windows, Triptych runs inside WSL. Install it there.")
        args = parse(arguments)
        from ..jobspec.session import session

        home, name = (
            ("result_commands", "own") if args.added else (COMMANDS[args.command][0], args.command)
        )
        command = getattr(import_module(f".{home}", __package__), f"{name}_command")
        with session() as own:
            own.is_a_command = True
            command(args)

    # Looking for cycles among imported modules, as they load and at exit, takes 8% of a small run.
    if words is None:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = exit_status(dispatch, arguments[0] if arguments else "")
    if words is None:
        gc.freeze()
    return status


def exit_status(action: Callable[[], None], command: str) -> int:
    """Call `action` and return an exit status, with one message on stderr if it fails.

    It handles Triptych's errors, OSError and interrupts; a broken pipe counts as success. `command`
    chooses the advice that follows an interrupt.
    """
    _prepare_stdout()
    try:
        with interrupts.handled(signal.SIGINT, signal.SIGTERM):
            action()
            sys.stdout.flush()
            interrupts.check()
        return 0
    except TriptychError as error:
        print(printable(redact(f"error: {error}")), file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print(f"Interrupted. {_AFTER_INTERRUPT.get(command, '')}".strip(), file=sys.stderr)
        return INTERRUPTED
    except OSError as error:
        is_unread = isinstance(error, BrokenPipeError)
        if not is_unread:
            place = error.filename or "the output is cut short"
            print(printable(redact(f"error: {place}: {error.strerror or error}.")), file=sys.stderr)
        with contextlib.suppress(OSError):  # so that Python does not try again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0 if is_unread else 1


def _prepare_stdout() -> None:
    if isinstance(usual := sys.stdout, io.TextIOWrapper):
        usual.reconfigure(errors="backslashreplace")
        # Unbuffered, Python takes a write that was cut short for a whole one.
        if isinstance(usual.buffer, io.RawIOBase):
            options: Any = {"encoding": usual.encoding, "errors": usual.errors, "closefd": False}
            sys.stdout = open(usual.fileno(), "w", buffering=1, **options)  # noqa: SIM115, PTH123
