"""Turns an override's text into the values that its key takes."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from ..base.errors import InputError, excerpt
from ..base.text import say
from ..definitions.keys import Key
from ..jobspec.space import Dimension, Form, Parsed, range_of

_PLAIN_TEXT_KEYS = (
    *("out", "name", "where", "points", "command", "template", "read.pattern", "read.file"),
    *("executor.address", "search.minimize", "search.maximize", "precision.of"),
    *("executor.partition", "executor.time", "executor.host"),
)
"""Keys taken as typed: a URL or SQL breaks the grammar, and a name like 1e3 is no number."""
_SHELL_KEYS = ("executor.setup", "executor.options", "executor.driver_options")
"""Keys that are taken as typed too, unless their values are lists."""
_CALL = re.compile(
    r"(choice|range|interval|tag|sort|shuffle|glob|logspace|linspace|int|float|str)\("
)
_WORD = re.compile(
    r"""'(?:\\.|[^'])*'|"(?:\\.|[^"])*"|\$\{[^}]*\}|(?:^|(?<=[,\[(]))[\w.+\- ]+(?=[,\])]|$)"""
)
_THOUSANDS = re.compile(r"[1-9](,[0-9]{3})+|[1-9][0-9]{0,2}(,[0-9]{3})*,0[0-9]{2}(,[0-9]{3})*")
_DEEPEST = 30
_WHOLE = r"-?(?:0|[1-9][0-9]{0,17})"


@dataclass(frozen=True)
class Assignment:
    """An override `key=text`, not yet parsed, since the job decides what some commas mean."""

    key: str
    text: str

    @classmethod
    def split(cls, argument: str) -> "Assignment":
        """Split an argument at its first `=`, dropping any leading `+`. A `~key` stays whole."""
        key, equals, text = argument.partition("=")
        if key.startswith("~"):
            return cls(argument, "")
        if not equals or not key:
            example = f"job={argument}" if ".py:" in argument else "job.n=9"
            raise InputError(
                f"{excerpt(argument)} is no override. Write key=value, like {example}."
            )
        return cls(key.lstrip("+").strip(), text.strip())

    @property
    def removes(self) -> str | None:
        """The key that `~key` puts back to its default, or None for any other override."""
        return self.key[1:].partition("=")[0] if self.key.startswith("~") else None

    def values(
        self, declared: Key | None = None, options: Sequence[str] | None = None
    ) -> list[Any]:
        """Parse the text, and return its values: one, or several for a sweep.

        `declared` is the key, if it is known. `options` are a config group's, for `glob()` to
        choose from.
        """
        form, sweep = self._parse(declared, is_text=options is not None)
        if form is Form.VALUE:
            return [sweep]
        if form is Form.RANGE:
            return range_of(sweep, self.key, self.text)
        if form is Form.GLOB and options is not None:
            if matches := sweep.filter(sorted(options)):
                return list(matches)
            raise InputError(f"{self.key}={self.text} matches none. See `triptych list`.")
        if form is Form.INTERVAL:
            raise InputError(
                f"{self.key}={self.text} lists no values. Use a,b,c, range(start,stop,step) or "
                "logspace(first,last,count); or add search.minimize= or sample.points=."
            )
        if form is Form.GLOB:
            raise InputError(
                f"{self.key}={self.text}: glob() chooses among a config group's files."
            )
        values = list(sweep)
        if _THOUSANDS.fullmatch(self.text) and not (declared and declared.is_text):
            say(
                f"Warning: {self.key}={self.text} is read as a sweep of "
                f"{' and '.join(map(str, values))}. "
                f"For one number, write {self.text.replace(',', '')}."
            )
        return values

    def dimension(self, declared: Key | None) -> Dimension | None:
        """Return what a search may try for this key, or None if the text is one value.

        The text is spelt as Hydra's Optuna sweeper spells it.
        """
        form, sweep = self._parse(declared, is_text=False)
        if form is Form.VALUE:
            return None
        if form is not Form.INTERVAL:
            is_ordered = form is Form.RANGE or self.text.startswith(("logspace", "linspace"))
            return Dimension(choices=self.values(declared), is_ordered=is_ordered)
        low, high, is_log = sweep.start or 0, sweep.end or 0, "log" in sweep.tags
        is_whole = isinstance(sweep.start, int) or (declared is not None and declared.kind is int)
        if sweep.tags - {"log"} or not -math.inf < low < high < math.inf or (is_log and low <= 0):
            raise InputError(
                f"{self.key}={self.text} cannot be searched. Write interval(low,high), or "
                "tag(log,interval(low,high)) with low above 0."
            )
        if is_whole:
            return Dimension(math.ceil(low), math.floor(high), True, is_log)
        return Dimension(float(low), float(high), False, is_log)

    def _parse(self, declared: Key | None, is_text: bool) -> Parsed:
        text, is_text = self.text, is_text or bool(declared and declared.is_text)
        is_plain = self.key in _PLAIN_TEXT_KEYS or (self.key in _SHELL_KEYS and text[:1] != "[")
        if is_plain and text != "null" and not _is_quoted(text):
            return Parsed(Form.VALUE, text)
        if self.key == "libraries" and text != "null":
            return Parsed(Form.VALUE, _requirements(text))
        if declared and declared.is_one_value and declared.is_one_value(text):
            return Parsed(Form.VALUE, text)
        if is_text and "," in text and os.path.isfile(text):  # noqa: PTH113
            return Parsed(Form.VALUE, text)
        if max(_depths(text)) > _DEEPEST:
            raise InputError(f"{self.key} is nested over {_DEEPEST} deep. Flatten it.")
        is_listed = not re.search(
            r"\b(range|interval|logspace|linspace|sort|int|float|str|glob)\(", text
        )
        spelt = _WORD.sub(_as_text, text) if is_text and is_listed else text
        if parsed := parse_simple(spelt):
            return parsed
        from .grammar import parse

        try:
            if parsed := parse(spelt):
                return parsed
        except InputError as error:
            raise InputError(f"{self.key}={excerpt(text)}: {error}") from None
        if is_text and not _CALL.match(text):
            words = [word.strip() for word in text.split(",")]
            return Parsed(Form.CHOICE, words) if words[1:] else Parsed(Form.VALUE, words[0])
        if not set(text) & set("()[]{},'\""):
            return Parsed(Form.VALUE, text)
        raise InputError(
            f"cannot read {self.key}={excerpt(text)}. Write a value, a,b,c, range(a,b) or "
            f"[a,b]; put other text in quotes, like \"{self.key}='text'\"."
        )


def parse_simple(text: str) -> Parsed | None:
    """Parse the commonest forms as Hydra would, or return None for any other.

    Importing Hydra takes longer than a small sweep.
    """
    if found := re.fullmatch(rf"range\((?:({_WHOLE}),)?({_WHOLE})\)", text):
        return Parsed(Form.RANGE, (int(found[1] or 0), int(found[2]), 1))
    values: list[Any] = []
    for word in text.split(","):
        if re.fullmatch(rf"{_WHOLE}(\.[0-9]+)?", word):
            values.append(float(word) if "." in word else int(word))
        elif re.fullmatch(r"'[\w./-]+'|true|false", word):
            values.append({"true": True, "false": False}.get(word, word[1:-1]))
        else:
            return None
    return Parsed(Form.CHOICE, values) if values[1:] else Parsed(Form.VALUE, values[0])


def _requirements(text: str) -> list[str]:
    """Split a list like `[a==1,b[x,y]>=2,<3]`, whose signs Hydra's grammar would refuse."""
    inner = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    items = re.split(r""",(?=\s*['"\w])(?![^\[]*\])""", inner)
    stripped = (item.strip() for item in items)
    return [item[1:-1] if _is_quoted(item) else item for item in stripped if item]


def _is_quoted(text: str) -> bool:
    return re.fullmatch(r"""'(\\.|[^'])*'|"(\\.|[^"])*\"""", text) is not None


def _depths(text: str) -> list[int]:
    return [0, *accumulate((sign in "([{") - (sign in ")]}") for sign in text)]


def _as_text(word: re.Match[str]) -> str:
    """Return a word in quotes, so that Hydra does not take it for a number or a boolean."""
    is_kept = word[0][0] in "'\"$" or word[0].strip().lower() in ("null", "")
    return word[0] if is_kept else f"'{word[0].strip()}'"
