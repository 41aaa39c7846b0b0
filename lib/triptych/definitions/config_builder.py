"""Builds a config's dataclass from the values that were asked for."""

import copy
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ..base.errors import InputError, excerpt, suggest
from .input_reader import InputFiles
from .key_types import as_fields, plain
from .keys import REQUIRED, Key, fields_of, is_group, keys_of


def key_for(name: str, keys: Mapping[str, Key]) -> Key | None:
    """Return the key of this name, or the key that it is a part of, or else None."""
    whole = name
    while whole not in keys and "." in whole:
        whole = whole.rpartition(".")[0]
    found = keys.get(whole)
    return found if found and (whole == name or found.has_parts) else None


def checked_values(
    config: type, values: Mapping[str, Any], prefix: str, files: InputFiles
) -> dict[str, Any]:
    """Return the values by key, each in its key's type.

    A bad value or an unknown key raises an InputError that names the key, after `prefix`.
    """
    keys = keys_of(config)
    checked = {}
    gathered = values if values.keys() <= keys.keys() else _by_key(values, keys, prefix)
    for name, value in gathered.items():
        try:
            checked[name] = keys[name].check(value, files)
        except InputError as error:
            shown = "null" if value is None else excerpt(plain(value)).strip("'")
            raise InputError(f"{prefix}{name}={shown}: {error}") from None
    return checked


def _by_key(values: Mapping[str, Any], keys: Mapping[str, Key], prefix: str) -> dict[str, Any]:
    """Return the values by key, with groups taken apart and dicts put together from parts."""
    gathered: dict[str, Any] = {}
    for name, value in values.items():
        members, declared = as_fields(value), key_for(name, keys)
        if declared is None and members is not None:
            inner = {f"{name}.{part}": each for part, each in members.items()}
            gathered |= _by_key(inner, keys, prefix)
        elif declared is None:
            raise unknown_key(prefix + name, [prefix + known for known in keys])
        elif declared.name == name:
            gathered[name] = value
        else:
            whole = gathered.get(declared.name, declared.default)
            parts = name.removeprefix(f"{declared.name}.").split(".")
            gathered[declared.name] = _with_part(whole, parts, value)
    return gathered


def _with_part(whole: Any, parts: list[str], value: Any) -> Any:
    if not parts:
        return value
    members = dict(as_fields(whole) or {})
    return members | {parts[0]: _with_part(members.get(parts[0]), parts[1:], value)}


def build(config: type, values: Mapping[str, Any], prefix: str, files: InputFiles) -> Any:
    """Return an instance of the dataclass `config`, or raise an InputError that names the key."""
    checked = checked_values(config, _usual_paths(config) | dict(values), prefix, files)
    for name, declared in keys_of(config).items():
        if declared.default is REQUIRED and name not in checked:
            meaning = f" ({declared.help})" if declared.help else ""
            raise InputError(f"{prefix}{name} is required{meaning}. Add {prefix}{name}=...")
    return _instance(config, checked)


@cache
def _usual_paths(config: Any) -> dict[str, Any]:
    """Return the defaults of the `Path` keys, since a path is declared even at its default."""
    keys = keys_of(config).values()
    paths = (key for key in keys if Path in (key.kind, key.item_kind))
    return {key.name: key.default for key in paths if key.default not in (REQUIRED, None)}


def _instance(config: Any, checked: dict[str, Any]) -> Any:
    if not (groups := _groups_of(config)):
        return config(**checked)
    given = {name: value for name, value in checked.items() if "." not in name}
    keys = keys_of(config)
    for name, group in groups.items():
        own = {inner: keys[f"{name}.{inner}"] for inner in keys_of(group)}
        values = {inner: checked.get(each.name, each.default) for inner, each in own.items()}
        derived = {inner for inner, (field, _) in fields_of(group).items() if not field.init}
        values = {inner: value for inner, value in values.items() if inner not in derived}
        given[name] = _instance(group, copy.deepcopy(values))
    return config(**given)


@cache
def _groups_of(config: Any) -> dict[str, Any]:
    return {name: hint for name, (_, hint) in fields_of(config).items() if is_group(hint)}


def unknown_key(name: str, known: list[str]) -> InputError:
    """Return the error for a key that does not exist, with a suggestion from those `known`."""
    return InputError(f"there is no key {name}. {suggest(name, known)}")
