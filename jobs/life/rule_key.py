"""Reads `job.rule`, which is a rule, a list, a family, or a file of rules."""

import re
from functools import lru_cache
from typing import Any

from triptych.sdk import InputError, InputFile

from .automaton.rules import Rule, is_one_rule, parse_rule, parse_rules

Given = str | InputFile | list[str]
_FILE = re.compile(r"(?i).*(\.[a-z][a-z0-9]*|[:/]life_\w+/?)")
"""Matches a file name with a suffix, or a table of a run. No rule looks like either."""
_HEADING = re.compile(r"(?i)(?:^|[,;\t])[ \"]*rules?[ \"]*(?:$|[,;\t])")
_COMMENT = re.compile(r"(?:^|\s)\"?#(?![,;\t]).*")
"""A lone # before a separator heads a column."""
_PADDING = " \t,;\"'"
RULE_KEY: dict[str, Any] = {
    "help": "a rule, a list, a file of rules, all-2011 or all-bays",
    "is_one_value": is_one_rule,
    "is_file": _FILE.fullmatch,
}


def rules_of(given: Given) -> list[Rule]:
    """Return the distinct rules that a value of `job.rule` stands for, in the order given."""
    return list(names_of(given))


def names_of(given: Given) -> dict[Rule, str | None]:
    """Return each rule with its name as first written, which is None for a family's members."""
    names: dict[Rule, str | None] = {}
    try:
        for each in given if isinstance(given, list) else [given]:
            for rule, name in _listed_in(each) if isinstance(each, InputFile) else _named(each):
                names[rule] = names.get(rule) or name
        if not names:
            raise InputError("the list is empty. Give at least one rule.")
    except InputError as error:
        raise InputError(f"job.rule: {error}") from None
    return names


def _named(text: str) -> list[tuple[Rule, str | None]]:
    rules = parse_rules(text)
    return [(rule, text if len(rules) == 1 else None) for rule in rules]


@lru_cache(maxsize=8)
def _listed_in(file: InputFile) -> list[tuple[Rule, str | None]]:
    rules: list[tuple[Rule, str | None]] = []
    for place, text in _column(file):
        try:
            rules.append((parse_rule(text), text))
        except InputError as error:
            advice = "" if rules else " A table, as `query -o` writes, needs a column named rule."
            raise InputError(f"{file.name}, {place}: {error}{advice}") from None
    if not rules:
        raise InputError(f"{file.name} holds no rule. Put one on each line.")
    return rules


def _column(file: InputFile) -> list[tuple[str, str]]:
    """Return each rule's place and text: from a table's column `rule`, or else one to a line."""
    is_text = not file.data.startswith((b"PAR1", b"PK"))
    lines = file.text().splitlines() if is_text else []
    lines = [_COMMENT.sub("", line).rstrip(_PADDING) for line in lines]
    heading = next((at for at, line in enumerate(lines) if _HEADING.search(line)), -1)
    if is_text and (heading < 0 or lines[heading].strip(' "').isalpha()):
        numbered = enumerate(lines[heading + 1 :], heading + 2)
        return [(f"line {at}", line.lstrip(_PADDING)) for at, line in numbered if line]
    from triptych.sdk.sheets import read_sheet

    sheet = read_sheet(file.name, file.data, {"rule": ("rules",)}, ["rule"])
    return [(sheet.place(row), text) for row, text in enumerate(sheet.texts("rule"))]
