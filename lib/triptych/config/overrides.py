"""Hydra's override grammar, turned into the values that each key takes."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import accumulate
from typing import Any

from hydra._internal.grammar import grammar_functions
from hydra.core.override_parser.overrides_parser import OverridesParser, create_functions
from hydra.core.override_parser.types import (
    ChoiceSweep,
    Glob,
    IntervalSweep,
    Override,
    QuotedString,
    RangeSweep,
)
from hydra.errors import HydraException

from ..base.errors import InputError, excerpt
from ..base.text import say
from ..definitions.keys import Key
from .space import Dimension

MAX_POINTS = 100_000
_PLAIN_TEXT_KEYS = (
    *("out", "name", "where", "points", "command", "template", "read.pattern", "read.file"),
    *("executor.address", "search.minimize", "search.maximize", "precision.of"),
)
"""Taken as typed: a URL or SQL breaks the grammar, and a name like 1e3 is no number."""
_CALL = re.compile(
    r"(choice|range|interval|tag|sort|shuffle|glob|logspace|linspace|int|float|str)\("
)
_WORD = re.compile(
    r"""'(?:\\.|[^'])*'|"(?:\\.|[^"])*"|\$\{[^}]*\}|(?:^|(?<=[,\[(]))[\w.+\- ]+(?=[,\])]|$)"""
)
_THOUSANDS = re.compile(r"[1-9](,[0-9]{3})+|[1-9][0-9]{0,2}(,[0-9]{3})*,0[0-9]{2}(,[0-9]{3})*")
_DEEPEST = 30


@dataclass(frozen=True)
class Assignment:
    """`key=text`, not yet parsed, since the job decides what some commas mean."""

    key: str
    text: str

    @classmethod
    def split(cls, argument: str) -> "Assignment":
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
        """The key that `~key` puts back to its default."""
        return self.key[1:].partition("=")[0] if self.key.startswith("~") else None

    def values(
        self, declared: Key | None = None, options: Sequence[str] | None = None
    ) -> list[Any]:
        """`options` are a config group's, for `glob()` to choose from."""
        parsed = self._parse(declared, is_text=options is not None)
        if isinstance(parsed, list):
            return parsed
        sweep = parsed.value()
        if not parsed.is_sweep_override():
            return [sweep]
        if isinstance(sweep, RangeSweep):
            return _range(sweep, self.key, self.text)
        if isinstance(sweep, Glob) and options is not None:
            if matches := sweep.filter(sorted(options)):
                return matches
            raise InputError(f"{self.key}={self.text} matches none. See `triptych list`.")
        if isinstance(sweep, IntervalSweep):
            raise InputError(
                f"{self.key}={self.text} lists no values. Use a,b,c, range(start,stop,step) or "
                "logspace(first,last,count); or add search.minimize= or sample.points=."
            )
        if not isinstance(sweep, ChoiceSweep):
            raise InputError(
                f"{self.key}={self.text}: glob() chooses among a config group's files."
            )
        values = [_unquoted(value) for value in sweep.list]
        if _THOUSANDS.fullmatch(self.text) and not (declared and declared.is_text):
            say(
                f"Warning: {self.key}={self.text} is read as a sweep of "
                f"{' and '.join(map(str, values))}. "
                f"For one number, write {self.text.replace(',', '')}."
            )
        return values

    def dimension(self, declared: Key | None) -> Dimension | None:
        """What a search tries, spelt as Hydra's Optuna sweeper spells it. None for one value."""
        parsed = self._parse(declared, is_text=False)
        if isinstance(parsed, list) or not parsed.is_sweep_override():
            return None
        sweep: Any = parsed.value()
        if not isinstance(sweep, IntervalSweep):
            is_ordered = isinstance(sweep, RangeSweep) or self.text.startswith(
                ("logspace", "linspace")
            )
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

    def _parse(self, declared: Key | None, is_text: bool) -> Override | list[Any]:
        text, is_text = self.text, is_text or bool(declared and declared.is_text)
        if self.key in _PLAIN_TEXT_KEYS and text != "null" and not _is_quoted(text):
            return [text]
        if declared and declared.is_one_value and declared.is_one_value(text):
            return [text]
        if is_text and "," in text and os.path.isfile(text):  # noqa: PTH113
            return [text]
        if max(_depths(text)) > _DEEPEST:
            raise InputError(f"{self.key} is nested over {_DEEPEST} deep. Flatten it.")
        is_listed = not re.search(
            r"\b(range|interval|logspace|linspace|sort|int|float|str|glob)\(", text
        )
        try:
            spelt = _WORD.sub(_as_text, text) if is_text and is_listed else text
            return _parser().parse_override(f"key={spelt}")
        except HydraException as error:
            if isinstance(error.__cause__, InputError):
                raise InputError(f"{self.key}={excerpt(text)}: {error.__cause__}") from None
            if is_text and not _CALL.match(text):
                return [word.strip() for word in text.split(",")]
            if not set(text) & set("()[]{},'\""):
                return [text]
            raise InputError(
                f"cannot read {self.key}={excerpt(text)}. Write a value, a,b,c, range(a,b) or "
                f"[a,b]; put other text in quotes, like \"{self.key}='text'\"."
            ) from None


def check_point_count(count: int, keys: Sequence[str], limit: int = MAX_POINTS) -> None:
    if count > limit:
        raise InputError(
            f"the sweep over {', '.join(keys)} has {count:,} points, and the limit is "
            f"{limit:,}. Narrow it, or split it into several runs."
        )


def _range(sweep: RangeSweep, key: str, text: str) -> list[Any]:
    """In decimal arithmetic, where 0.1 + 0.2 is 0.3."""
    ends = (sweep.start, sweep.stop, sweep.step)
    start, stop, step = (Decimal(str(number)) for number in ends)
    steps_forward = all(number.is_finite() for number in (start, stop, step)) and step != 0
    count = math.ceil((stop - start) / step) if steps_forward else 0
    if count <= 0:
        raise InputError(f"{key}={text} is empty. range(a,b) runs from a up to b-1.")
    check_point_count(count, [key])
    kind = int if all(isinstance(number, int) for number in ends) else float
    return [kind(start + index * step) for index in range(count)]


def _is_quoted(text: str) -> bool:
    return re.fullmatch(r"""'(\\.|[^'])*'|"(\\.|[^"])*\"""", text) is not None


def _depths(text: str) -> list[int]:
    return [0, *accumulate((sign in "([{") - (sign in ")]}") for sign in text)]


def _as_text(word: re.Match[str]) -> str:
    """Quotes what Hydra would take for a number or a truth."""
    is_kept = word[0][0] in "'\"$" or word[0].strip().lower() in ("null", "")
    return word[0] if is_kept else f"'{word[0].strip()}'"


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    if isinstance(value, dict):
        return {name: _unquoted(item) for name, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def _sort(*args: Any, sweep: Any = None, list: Any = None, reverse: bool = False) -> Any:
    """Hydra's own turns a range round by its ends, and so gives values that were never in it."""
    given = sweep or (args[0] if len(args) == 1 else None)
    if isinstance(given, RangeSweep):
        return ChoiceSweep(list=sorted(_range(given, "sort", "range()"), reverse=reverse))
    return grammar_functions.sort(*args, sweep=sweep, list=list, reverse=reverse)


def _shuffle(*args: Any, sweep: Any = None, list: Any = None) -> Any:
    raise InputError("shuffle() would make another run each time, which could not resume. Drop it.")


def _logspace(first: Any, last: Any, count: int) -> ChoiceSweep:
    if not (0 < first < math.inf and 0 < last < math.inf and 2 <= count <= MAX_POINTS):
        raise InputError("logspace(first,last,count) takes the ends themselves, like 1e-4,1,5.")
    values = (first * (last / first) ** (index / (count - 1)) for index in range(count))
    return ChoiceSweep(list=[float(f"{value:.12g}") for value in values])


def _linspace(first: Any, last: Any, count: int) -> ChoiceSweep:
    if not (math.isfinite(first) and math.isfinite(last) and 2 <= count <= MAX_POINTS):
        raise InputError("linspace(first,last,count) takes the ends themselves, like 0,1,5.")
    start, width = Decimal(str(first)), Decimal(str(last)) - Decimal(str(first))
    return ChoiceSweep(list=[float(start + width * index / (count - 1)) for index in range(count)])


@cache
def _parser() -> OverridesParser:
    functions = create_functions()
    own: dict[str, Any] = {
        "sort": _sort,
        "shuffle": _shuffle,
        "logspace": _logspace,
        "linspace": _linspace,
    }
    for name, function in own.items():
        functions.definitions.pop(name, None)
        functions.register(name, function)
    return OverridesParser(functions)
