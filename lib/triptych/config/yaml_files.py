"""Reads the YAML files that Hydra asks for, refusing what it would misread or choke on."""

import re
from pathlib import Path
from typing import Any

from ..base.errors import InputError

_MOST_BYTES, _MOST_VALUES, _DEEPEST = 1_000_000, 100_000, 30
_OCTAL = re.compile(r"0+[1-7][0-7]+")
_MARK = "\x1f"
_NOT_TEXT = ("int", "float", "bool")


def read(path: Path) -> Any:
    """Return a YAML file's mapping, or raise an InputError that says what is wrong with it.

    A value like 1.10, 12:30 or yes comes as marked text, until its key's type is known.
    """
    import yaml
    from omegaconf._utils import get_yaml_loader

    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is over 1 MB. List many points in a file, with points=.")
        text = path.read_bytes().decode("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        _check_size(path, text)
        loader = get_yaml_loader()(text)
        if (root := loader.get_single_node()) is None:
            return {}
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{path}, line {root.start_mark.line + 1}: write `key: value` lines.")
        for name, node in root.value:
            if name.value not in ("defaults", "hydra"):
                _mark(path, node)
        return loader.construct_document(root)
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "not YAML")
        raise InputError(
            f"{path}, line {mark.line + 1 if mark else 1}: {problem}. "
            "Write `key: value`, and indent with spaces."
        ) from None


def unmarked(value: Any, keep_text: bool) -> Any:
    """Return a value with `read`'s marked text as written if `keep_text`, else as YAML reads it."""
    if isinstance(value, list):
        return [unmarked(item, keep_text) for item in value]
    if isinstance(value, dict):
        return {name: unmarked(item, keep_text) for name, item in value.items()}
    if not isinstance(value, str) or not value.startswith(_MARK):
        return value
    import yaml
    from omegaconf._utils import get_yaml_loader

    return value[1:] if keep_text else yaml.load(value[1:], get_yaml_loader())


def _check_size(path: Path, text: str) -> None:
    """Raise InputError if a file would have too many values, or is nested too deep.

    It counts what the aliases would come to from the parser's events alone.
    """
    import yaml

    sizes: dict[str, int] = {}
    total, opened = 0, list[tuple[str | None, int]]()
    for event in yaml.parse(text, Loader=yaml.SafeLoader):
        line = event.start_mark.line + 1 if event.start_mark else 1
        place, anchor = f"{path}, line {line}", getattr(event, "anchor", None)
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == each for each, _ in opened):
                raise InputError(f"{place}: *{anchor} stands inside itself. Write the values out.")
            total += sizes.get(str(anchor), 1)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[str(anchor)] = total - before
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((anchor, total))
        total += 1
        if total > _MOST_VALUES:
            raise InputError(f"{place}: this comes to over {_MOST_VALUES:,} values. Write fewer.")
        if len(opened) > _DEEPEST:
            raise InputError(f"{place}: this is nested over {_DEEPEST} deep. Flatten it.")


def _mark(path: Path, node: Any) -> None:
    if node.id != "scalar":
        for inner in node.value:
            _mark(path, inner[1] if node.id == "mapping" else inner)
    elif node.tag.rpartition(":")[2] in _NOT_TEXT:
        if _OCTAL.fullmatch(node.value):
            raise InputError(
                f"{path}, line {node.start_mark.line + 1}: YAML reads {node.value} as the octal "
                f"number {int(node.value, 8)}. Put it in quotes, or drop the leading 0."
            )
        if not re.fullmatch("0|[1-9][0-9]{0,17}", node.value):
            node.tag, node.value = "tag:yaml.org,2002:str", _MARK + node.value
