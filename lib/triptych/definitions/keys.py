"""Config keys: declared once in a dataclass, which gives their checks, help and columns."""

import copy
import dataclasses
import enum
import math
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from operator import attrgetter
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, Literal

from ..base.errors import InputError, suggest
from ..runtime.portable_pickle import is_numpys
from .function_key import Function
from .input_file import InputFile
from .key_types import (
    CarriedPath,
    PythonObject,
    checked_by_pydantic,
    is_subclass,
    options_of,
    plain,
)

if TYPE_CHECKING:
    from .input_reader import InputFiles

REQUIRED: Any = dataclasses.MISSING
LARGEST_WHOLE = 2**62


def key(
    default: Any = REQUIRED,
    help: str = "",
    *,
    low: float | None = None,
    high: float | None = None,
    usual: str | None = None,
    is_one_value: Callable[[str], bool] | None = None,
    effort: bool = False,
    added: bool = False,
    matters: Callable[[Any], bool] | None = None,
    strict: bool = False,
    many: bool = False,
    table: str | None = None,
    found_in: Sequence[str] = (),
    is_file: Callable[[str], bool] | None = None,
    secret: bool | None = None,
) -> Any:
    """Declare a field of a job's config.

    `usual` says in the help what a default of None comes to. `is_one_value` recognises text whose
    commas are part of the value, where Hydra would take them for a sweep. An `effort` key says how
    the job works and not what it is asked, so it is no part of a run's identity; nor is an `added`
    one at its default. `matters(config)` says whether this key has any effect, given the others.
    A `strict` key is refused if it is set, and matters at no point of the sweep.
    An `InputFile` that may be `many` takes a folder or a glob too, which comes as a zip.
    One with a `table` takes the name of a run too, and then gets that table of it.
    One that is `found_in` some `TABLE.COLUMN`s takes a value of such a column too, and then gets
    the table of the oldest run that holds it.
    `is_file` recognises text that names a file, which then comes as an `InputFile`.
    A `secret` value is kept out of the run folder; by default the key's name decides.
    """
    notes = {name: value for name, value in locals().items() if name != "default"}
    if type(default).__hash__ is None:
        make = partial(copy.deepcopy, default)
        return dataclasses.field(default_factory=make, metadata=notes, kw_only=True)
    return dataclasses.field(default=default, metadata=notes, kw_only=True)


@dataclass(frozen=True)
class Key:
    """One key of a config: its dotted name, its type, its default and the options of `key()`."""

    name: str
    default: Any
    kind: Any
    """int, float, bool, str, InputFile, Path, Function, an enum, or `object` for any value; None
    for a key that takes only lists, or has a `hint`."""
    item_kind: Any
    """What its lists hold; None for a key that takes no list."""
    optional: bool
    choices: tuple[Any, ...]
    hint: Any = None
    """A type that is made of others, such as a tuple or a dict."""
    help: str = ""
    low: float | None = None
    high: float | None = None
    usual: str | None = None
    is_one_value: Callable[[str], bool] | None = None
    effort: bool = False
    added: bool = False
    matters: Callable[[Any], bool] | None = None
    strict: bool = False
    many: bool = False
    table: str | None = None
    found_in: Sequence[str] = ()
    is_file: Callable[[str], bool] | None = None
    secret: bool | None = None
    is_array: bool = False
    has_own_default: bool = False
    """A function's default that no config can hold. While the key is None, that default serves."""

    @property
    def is_text(self) -> bool:
        """Whether its values are written as text, as strings, paths and functions' names are."""
        is_loose_text = self.kind is object and isinstance(self.default, str)
        return is_loose_text or (self.kind or self.item_kind) in (str, InputFile, Path, Function)

    @property
    def takes_lists(self) -> bool:
        """Whether a list can be one value of this key, and so need not mean a sweep."""
        kinds = {typing.get_origin(each) or each for each in options_of(self.hint)}
        is_loose_list = self.kind is object and isinstance(self.default, list | tuple)
        is_list = bool(kinds & {list, tuple, set, frozenset, Sequence})
        return bool(self.item_kind) or is_list or is_loose_list or self.is_array

    @property
    def has_parts(self) -> bool:
        """Whether `key.part=value` can set a part of it."""
        return self.hint is not None or self.kind is object

    def check(self, value: Any, files: "InputFiles") -> Any:
        """Return a value in this key's type, or raise an InputError that says what is wrong."""
        if is_numpys(value, "generic"):
            value = value.item()
        if value is None and self.has_own_default:
            return dataclasses.replace(PythonObject.of(None), label="None")
        takes_code = Function in (self.kind, self.item_kind)
        if (value is None and self.optional) or (
            isinstance(value, PythonObject) and not takes_code
        ):
            return self._as_given(value)
        if self.hint is not None:
            return checked_by_pydantic(self.hint, value)
        if self.kind is object:
            return self._like_default(value, files)
        if isinstance(value, list | tuple) and self.item_kind:
            return [self._check_one(item, self.item_kind, files) for item in value]
        if isinstance(value, list):
            raise InputError("it takes one value. To sweep, use -m and leave out the brackets.")
        if self.kind is None:
            return [self._check_one(value, self.item_kind, files)]
        return self._check_one(value, self.kind, files)

    def _as_given(self, value: PythonObject | None) -> PythonObject | None:
        if value and self.kind not in (object, InputFile) and not isinstance(value, CarriedPath):
            raise InputError(f"it must be {_KIND_NAMES.get(self.kind, 'plain values')}.")
        return value

    def _like_default(self, value: Any, files: "InputFiles") -> Any:
        """Return the value of a key that has no annotation, and so accepts anything.

        An int becomes a float, and a list a tuple, if the default is one.
        """
        usual = type(self.default)
        if isinstance(value, Path):
            return files.path(str(value))
        if (usual, type(value)) in ((float, int), (tuple, list)):
            return usual(value)
        if isinstance(value, str):
            files.note_if_a_table(value)
        return value

    def _check_one(self, value: Any, kind: Any, files: "InputFiles") -> Any:
        if kind not in _KIND_NAMES:
            return _member(kind, value)
        if kind is Function:
            return self._function(value, files)
        if not (isinstance(value, int | float | str | PurePath) or is_numpys(value, "generic")):
            raise InputError(f"it must be {_KIND_NAMES[kind]}.")
        if kind is InputFile and value == "":  # as from an unset variable; it would mean `.`
            raise InputError("it is empty. Give a file's path.")
        if kind is InputFile or (self.is_file and self.is_file(str(value))):
            return files.open(str(value), self.many, self.table, self.found_in)
        if kind is Path:
            return files.path(str(value))
        if kind is bool:
            if str(value).lower() not in ("true", "false"):
                raise InputError("it must be true or false.")
            return str(value).lower() == "true"
        checked = str(value) if kind is str else self._check_number(value, kind)
        if self.choices and checked not in self.choices:
            raise InputError(f"no such choice. {suggest(str(value), map(str, self.choices))}")
        if kind is str:
            files.note_if_a_table(str(value))
        return checked

    def _function(self, value: Any, files: "InputFiles") -> Any:
        """Return the value if it is one of the key's choices, else the user's own `Function`."""
        if isinstance(value, PythonObject):
            return Function(value.label, value.code)
        if value in self.choices:
            return value
        if ":" in str(value).strip(":"):
            return files.function(str(value))
        near = f"no such choice. {suggest(str(value), self.choices)} " if self.choices else ""
        raise InputError(f"{near}{'Name' if near else 'name'} a function as FILE.py:FUNCTION.")

    def _check_number(self, value: Any, kind: Any) -> float:
        try:
            is_whole = isinstance(value, int) or (isinstance(value, str) and value.isdigit())
            number = int(value) if is_whole else float(value)
            valid = math.isfinite(number) and (kind is float or number == int(number))
        except (ValueError, OverflowError):
            valid = False
        if not valid or isinstance(value, bool):
            raise InputError(f"it must be {_KIND_NAMES[kind]}.")
        limit = LARGEST_WHOLE if kind is int else math.inf
        low = -limit if self.low is None else self.low
        high = limit if self.high is None else self.high
        if not low <= number <= high:
            span = f"at least {low:,}" if number < low else f"at most {high:,}"
            if self.low is not None and self.high is not None:
                span = f"from {low:,} to {high:,}"
            raise InputError(f"it must be {span}.")
        return int(number) if kind is int else float(number)

    @property
    def shown_default(self) -> str:
        """The default as the help shows it, or `required` if there is none."""
        if self.default is REQUIRED:
            return "required"
        if self.default is None or plain(self.default) == []:
            return self.usual or "none"
        shown = str(plain(self.default))
        return shown.lower() if isinstance(self.default, bool) else shown

    @property
    def meaning(self) -> str:
        """The help text, followed by the choices, or by the range if it has both ends."""
        if self.choices:
            own = ", or FILE.py:FUNCTION" if Function in (self.kind, self.item_kind) else ""
            return f"{self.help} ({', '.join(map(str, self.choices))}{own})"
        if self.low is not None and self.high is not None:
            return f"{self.help} ({self.low:,} to {self.high:,})"
        return self.help


_KIND_NAMES = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    InputFile: "a file's path",
    Path: "a path",
    Function: "FILE.py:FUNCTION",
}


def _member(kind: Any, value: Any) -> Any:
    spellings = [
        kind.__members__,
        {str(member.value): member for member in kind},
        {name.lower(): member for name, member in kind.__members__.items()},
    ]
    text = str(plain(value)).removeprefix(f"{kind.__name__}.")
    for members, spelt in zip(spellings, (text, text, text.lower()), strict=True):
        if spelt in members:
            return members[spelt]
    raise InputError(f"no such choice. {suggest(text, kind.__members__)}")


@cache
def keys_of(config: Any) -> dict[str, Key]:
    """Return a config's keys by their dotted names.

    A field that is a dataclass gives a key for each of its own fields.
    """
    keys = {}
    for name, (field, hint) in fields_of(config).items():
        default = default_of(field)
        if is_group(hint):
            for inner in keys_of(hint).values():
                own = (
                    inner.default
                    if default in (REQUIRED, None)
                    else attrgetter(inner.name)(default)
                )
                dotted = f"{name}.{inner.name}"
                keys[dotted] = dataclasses.replace(inner, name=dotted, default=own)
        else:
            notes = {k: v for k, v in field.metadata.items() if k in Key.__annotations__}
            keys[name] = Key(name, default, *_kinds(hint), **notes)
    return keys


@cache
def fields_of(config: Any) -> dict[str, tuple[dataclasses.Field[Any], Any]]:
    """Return a dataclass's fields by name, each with its resolved type.

    A field that has `init=False` and no plain default is left out.
    """
    try:
        hints = typing.get_type_hints(config)
    except NameError as error:
        raise InputError(f"an annotation in {config.__name__} cannot be read: {error}.") from None
    fields = dataclasses.fields(config)
    settable = (each for each in fields if each.init or each.default is not dataclasses.MISSING)
    return {each.name: (each, hints[each.name]) for each in settable}


def default_of(field: dataclasses.Field[Any]) -> Any:
    """Return a field's default, or REQUIRED."""
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()


def is_group(hint: Any) -> bool:
    """Return whether a type is a dataclass whose fields are keys of their own."""
    return (
        isinstance(hint, type)
        and dataclasses.is_dataclass(hint)
        and hint not in (InputFile, Function)
    )


def _kinds(hint: Any) -> tuple[Any, Any, bool, tuple[Any, ...], Any]:
    options = options_of(hint)
    is_optional = type(None) in options
    if hint in (Any, object):
        return object, None, True, (), None
    kind: Any = None
    item_kind, choices = None, tuple[Any, ...]()
    for option in options:
        inner = typing.get_args(option)
        if typing.get_origin(option) is list and inner and Function in options_of(inner[0]):
            item_kind, _, _, choices, _ = _kinds(inner[0])
        elif typing.get_origin(option) is list and inner:
            item_kind = inner[0]
        elif typing.get_origin(option) is Literal and len(set(map(type, inner))) == 1:
            kind, choices = type(inner[0]), inner
        elif option is not type(None):
            kind = option
    kind = Function if Function in options else kind
    kind = str if {str, InputFile} <= set(options) else kind
    if all(each is None or _is_simple(each) for each in (kind, item_kind)):
        names = tuple(kind.__members__) if is_subclass(kind, enum.Enum) else choices
        return kind, item_kind, is_optional, names, None
    return None, None, is_optional, (), hint


def _is_simple(kind: Any) -> bool:
    return any(kind is each for each in _KIND_NAMES) or is_subclass(kind, enum.Enum)
