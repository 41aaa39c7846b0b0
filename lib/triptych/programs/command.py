"""A command as a function: its `{names}` are the parameters, and what it prints is the result."""

import contextlib
import inspect
import os
import re
import selectors
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..base.text import as_text
from ..definitions.folder import Folder
from ..runtime import memory, task_logs, warm_start
from .output_parser import Row, rows_in

GAP = re.compile(
    r"\{\{(\w+[^{}]*)\}\}|(?<!\$)\{([A-Za-z_]\w*)(?::([\d.+<>^ ,_#-]*[bdefgsx%]?))?(\?)?\}"
)
"""`{{text}}` stands for `{text}`, and a shell's `${NAME}` is left alone."""
_FLAG = re.compile(r"\{(--?([A-Za-z][\w-]*))(?::([A-Za-z_]\w*))?\}")
"""A whole word like `{--dry-run}`, whose key is dry_run, or `{-v:verbose}`."""
OUT, TEMPLATE = "out", "template"
PYTHONS = ("python", "python3")
"""As a command's first word, these mean the Python that runs the task."""
_END_BYTES = 600


@dataclass(frozen=True)
class Command(warm_start.Wrapper):
    """A command line with gaps, which is called as a function is."""

    # Without a docstring, Python 3.11.2 makes one from `__signature__`, and fails.
    name: str
    words: tuple[str, ...]
    form: str = "auto"
    pattern: str | None = None
    result_file: str | None = None
    template: tuple[str, str] | None = None
    """The template file's name, and its text."""
    files: tuple[str, ...] = ()
    """The program and its scripts, where they are the user's own."""

    @property
    def __name__(self) -> str:
        return self.name

    @property
    def gaps(self) -> list[str]:
        """The names in `{braces}` in the words, the result file's name and the template.

        Each comes once, in the order in which it first appears.
        """
        return list({name: None for text in self._texts for name in _gaps_in(text)})

    @property
    def _texts(self) -> tuple[str, ...]:
        return *self.words, self.result_file or "", self.template[1] if self.template else ""

    @property
    def __signature__(self) -> inspect.Signature:
        kind = inspect.Parameter.KEYWORD_ONLY
        gaps = (gap for text in self._texts for gap in _gaps_in(text).items())
        needed = {name for name, is_optional in gaps if not is_optional}
        keys = [
            inspect.Parameter(
                name, kind, default=inspect.Parameter.empty if name in needed else None
            )
            for name in self.gaps
            if name not in (OUT, TEMPLATE)
        ]
        has_a_folder = OUT in self.gaps or self.template
        return inspect.Signature(
            [*keys, *([inspect.Parameter(OUT, kind, annotation=Folder)] if has_a_folder else [])]
        )

    def needs_a_fork(self) -> bool:
        """Return whether it starts a script warm. Any other program is a process of its own."""
        return warm_start.start is not None

    def __call__(self, /, **values: Any) -> Iterator[Row]:
        """Run the command with its gaps filled, and yield its rows."""
        if self.template:
            values[TEMPLATE] = values[OUT] / self.template[0]
            values[TEMPLATE].write_bytes(_filled(self.template[1], values).encode())
        is_piped = self.template and TEMPLATE not in self.gaps
        result = self.result_file and Path(_filled(self.result_file, values))
        if result and OUT in values and "{" not in str(self.result_file):
            result = values[OUT] / result if OUT in self.gaps else result
        before, ends = result and _changed_at(result), {1: b"", 2: b""}
        words = [each for word in self.words for each in _arguments(word, values)]
        with contextlib.closing(
            self._lines(words, values[TEMPLATE] if is_piped else None, ends)
        ) as printed:
            lines: Iterator[str] = printed
            if result:
                all(True for _ in printed)
                if _changed_at(result) in (None, before):
                    raise InputError(
                        f"{words[0]} did not write {self.result_file}. {_ending(ends)}"
                    )
                lines = iter(result.read_text().splitlines())
            rows = rows_in(lines, self.form, self.pattern)
            first = next(rows, None)
            yield from [first] if first else []
            yield from rows
        has_left_files = OUT in values and set(values[OUT].iterdir()) - {values.get(TEMPLATE)}
        has_left_more = has_left_files or task_logs.paths()
        if not first and self.form != "none" and (result or not has_left_more):
            raise InputError(
                f"no results were found in {self.result_file or 'the output'}. {_ending(ends)} "
                "Give read.pattern=, read.file= or read.format=none."
            )

    def _lines(self, words: list[str], fed: Path | None, ends: dict[int, bytes]) -> Any:
        """Run the program, and yield the lines of its standard output as they come.

        Both streams go to the log, and their last bytes to `ends`. A failure raises InputError.
        """
        if words[0] in self.files and not os.access(words[0], os.X_OK):
            with contextlib.suppress(OSError):  # a copy may have lost this
                Path(words[0]).chmod(0o755)
        if warm_start.is_for_this_python:
            words = [sys.executable, *words[1:]]
        try:
            with open(fed or os.devnull, "rb") as given:
                pipes: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
                warm = warm_start.start and warm_start.start(words, given)
                child = warm or subprocess.Popen(
                    words, stdin=given, start_new_session=True, **pipes
                )
        except OSError as error:
            raise InputError(
                f"{socket.gethostname()} cannot run {words[0]}: {error.strerror}."
            ) from None
        with child, selectors.PollSelector() as streams:
            try:
                for number, stream in ((1, child.stdout), (2, child.stderr)):
                    streams.register(stream or 0, selectors.EVENT_READ, number)
                rest = b""
                while streams.get_map():
                    for stream_key, _ in streams.select():
                        if not (data := os.read(stream_key.fd, 1 << 16)):
                            streams.unregister(stream_key.fileobj)
                        ends[stream_key.data] = (ends[stream_key.data] + data)[-_END_BYTES:]
                        (sys.stdout if stream_key.data == 1 else sys.stderr).write(_text(data))
                        if stream_key.data == 1:
                            *whole, rest = re.split(rb"\r\n?|\n", rest + (data or b"\n"))
                            yield from map(_text, whole)
                status = child.wait() if warm else _wait_and_measure(child)
            finally:
                with contextlib.suppress(OSError):
                    os.killpg(child.pid, signal.SIGKILL)
        if status:
            names = {-each: each.name for each in signal.Signals}
            how = f"exited with {status}"
            if status < 0:
                how = f"was ended by {names.get(status, f'signal {-status}')}"
            raise InputError(f"{words[0]} {how}. {_ending(ends, 2)}")


def _wait_and_measure(child: "subprocess.Popen[bytes]") -> int:
    _, status, memory.last_program = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    return child.returncode


def _gaps_in(text: str) -> dict[str, bool]:
    """Return the keys that a word or a template names, each with whether it may be left out."""
    if flag := _FLAG.fullmatch(text):
        return {flag[3] or flag[2].replace("-", "_"): True}
    return {gap[2]: bool(gap[4]) for gap in GAP.finditer(text) if gap[2]}


def _arguments(word: str, values: dict[str, Any]) -> list[str]:
    """Return the arguments that one word of a command stands for: none, one or several."""
    gaps = _gaps_in(word)
    if any(is_optional and values[name] is None for name, is_optional in gaps.items()):
        return []
    if not (flag := _FLAG.fullmatch(word)):
        return [_filled(word, values)]
    value = values[next(iter(gaps))]
    if isinstance(value, bool):
        return [flag[1]] if value else []
    return [flag[1], *map(_as_text, value if isinstance(value, list) else [value])]


def _as_text(value: Any) -> str:
    return str(value) if isinstance(value, Path) else as_text(value)


def _filled(text: str, values: dict[str, Any]) -> str:
    def value_of(gap: re.Match[str]) -> str:
        if not gap[2]:
            return f"{{{gap[1]}}}"
        value = values[gap[2]]
        if value is None and gap[4]:
            return ""
        return format(value, gap[3]) if gap[3] else _as_text(value)

    return GAP.sub(value_of, text)


def _ending(ends: dict[int, bytes], stream: int = 1) -> str:
    text = _text(ends[stream].strip() or ends[3 - stream].strip())
    return (
        f"Its output ends: {' | '.join(text.splitlines()[-6:])}" if text else "It printed nothing."
    )


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _changed_at(path: Path) -> int | None:
    try:
        return path.stat().st_ctime_ns
    except OSError:
        return None
