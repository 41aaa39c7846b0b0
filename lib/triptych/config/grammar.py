"""Hydra's override grammar, with the functions that Triptych adds or mends."""

import math
from decimal import Decimal
from functools import cache
from typing import Any

from hydra._internal.grammar import grammar_functions
from hydra.core.override_parser.overrides_parser import OverridesParser, create_functions
from hydra.core.override_parser.types import (
    ChoiceSweep,
    Glob,
    IntervalSweep,
    QuotedString,
    RangeSweep,
)
from hydra.errors import HydraException

from ..base.errors import InputError
from ..jobspec.space import MAX_POINTS, Form, Parsed, range_of


def parse(text: str) -> Parsed | None:
    """Parse the right side of an override, or return None if it is not in the grammar."""
    try:
        override = _parser().parse_override(f"key={text}")
    except HydraException as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        return None
    sweep: Any = override.value()
    if not override.is_sweep_override():
        return Parsed(Form.VALUE, sweep)
    if isinstance(sweep, RangeSweep):
        return Parsed(Form.RANGE, (sweep.start, sweep.stop, sweep.step))
    if isinstance(sweep, ChoiceSweep):
        return Parsed(Form.CHOICE, _unquoted(sweep.list))
    assert isinstance(sweep, Glob | IntervalSweep)
    return Parsed(Form.GLOB if isinstance(sweep, Glob) else Form.INTERVAL, sweep)


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    if isinstance(value, dict):
        return {name: _unquoted(item) for name, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def _sort(*args: Any, sweep: Any = None, list: Any = None, reverse: bool = False) -> Any:
    """Sort values as Hydra's `sort()` does, but list a range's values first.

    Hydra's own turns a range round by its ends, and so gives values that were never in it.
    """
    given = sweep or (args[0] if len(args) == 1 else None)
    if isinstance(given, RangeSweep):
        return ChoiceSweep(
            list=sorted(
                range_of((given.start, given.stop, given.step), "sort", "range()"), reverse=reverse
            )
        )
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
