"""Reads rules in five notations or by name, writes one canonical form, and lists two families."""

import contextlib
import difflib
import itertools
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from triptych.sdk import InputError, excerpt

from .rule_names import NAMED, bare

Offset = tuple[int, ...]
_AROUND = [step for step in itertools.product((-1, 0, 1), repeat=3) if any(step)]
NEIGHBOURHOODS: dict[str, list[Offset]] = {
    "": _AROUND,
    "F": [step for step in _AROUND if step.count(0) == 2],
    "E": [step for step in _AROUND if step.count(0) == 1],
    "C": [step for step in _AROUND if step.count(0) == 0],
    "H": [step for step in _AROUND if step.count(0) == 2 or sum(step) == 0],
}
"""The neighbours' offsets by Golly's suffix: all 26, faces, edges, corners, the hexahedral 12."""
DEFAULT_RULE = "3/4/4/4"
FAMILIES = {"all-2011": 25, "all-bays": 26}
ALIVE = 32
"""Added to a live cell's count of neighbours, so that one number decides its next state."""
MAX_STATES = 255

_COUNTS = r"([0-9,.\-]*)"
_GOLLY = re.compile(rf"3D{_COUNTS}/{_COUNTS}([FVCEHM]?)")
_BIRTH_FIRST = re.compile(rf"B{_COUNTS}/S{_COUNTS}([FVCEHM]?)")
_SURVIVAL_FIRST = re.compile(rf"S{_COUNTS}/B{_COUNTS}([FVCEHM]?)")
_SOFTOLOGY = re.compile(rf"{_COUNTS}/{_COUNTS}/([0-9]{{1,9}})/(VN|[MNFECH])")
_OF_2011 = re.compile(r"([0-9]{1,3})/([0-9]{1,3})/([0-9]{1,3})/([0-9]{1,3})")
_SUFFIXES = {"V": "F", "N": "F", "VN": "F", "M": ""}


class Rule(NamedTuple):
    """A rule's survival and birth counts, as masks in which bit n stands for n live neighbours."""

    survival: int
    birth: int
    neighbourhood: str = ""
    states: int = 2
    """The number of states: empty, alive, and any more as stages of decay."""

    @property
    def lives(self) -> int:
        """Return both masks as one: bit n is birth on n neighbours, bit ALIVE + n survival."""
        return self.birth | self.survival << ALIVE

    def __str__(self) -> str:
        counts = f"{_written(self.survival)}/{_written(self.birth)}"
        if self.states == 2:
            return f"3D{counts}{self.neighbourhood}"
        suffix = {"": "M", "F": "N"}.get(self.neighbourhood, self.neighbourhood)
        return f"{counts.replace('..', '-')}/{self.states}/{suffix}"


def rule_of(lives: int, neighbourhood: str) -> Rule:
    """Return the two-state rule whose `Rule.lives` is `lives`."""
    return Rule(lives >> ALIVE, lives & (1 << ALIVE) - 1, neighbourhood)


def parse_rule(text: str) -> Rule:
    """Read one rule, in any notation or by name. Raise InputError if it is not valid."""
    try:
        return _checked(_parse(NAMED.get(bare(text)) or "".join(text.upper().split())))
    except ValueError as error:
        raise InputError(f"cannot read the rule {excerpt(text)}: {error}.") from None


def require_two_states(rules: Iterable[Rule], what: str) -> None:
    """Raise InputError if any rule has over two states. `what` names the feature that needs two."""
    if rule := next((rule for rule in rules if rule.states > 2), None):
        raise InputError(
            f"{what} needs two states, and {rule} has {rule.states}. Choose another rule, or run "
            "this one as plain job=life."
        )


def is_one_rule(text: str) -> bool:
    """Return whether the commas in this text belong to one rule, and not to a sweep."""
    text = "".join(text.upper().split())
    forms = (_GOLLY, _BIRTH_FIRST, _SURVIVAL_FIRST, _SOFTOLOGY)
    return any(form.fullmatch(text) for form in forms) and not re.search(r"[0-9]{4}", text)


def parse_rules(text: str) -> list[Rule]:
    """Return the rules that a text stands for: one rule, or all of a family."""
    return family(text.lower()) if text.lower() in FAMILIES else [parse_rule(text)]


@cache
def family(name: str) -> list[Rule]:
    """Return every rule of a family, in order of survival and then of birth.

    Survival is a range of counts. Birth is one or two counts in `all-2011`, and a range in
    `all-bays`.
    """
    pairs = list(itertools.combinations_with_replacement(range(1, FAMILIES[name] + 1), 2))
    ranges = [_mask(range(low, high + 1)) for low, high in pairs]
    births = [_mask(pair) for pair in pairs] if name == "all-2011" else ranges
    return [Rule(survival, birth) for survival in ranges for birth in births]


def _parse(text: str) -> Rule:
    if found := _OF_2011.fullmatch(text):
        a, b, c, d = map(int, found.groups())
        if not all(1 <= number <= 25 for number in (a, b, c, d)):
            raise ValueError(
                "in a/b/c/d each number is 1 to 25. For others write it like 3D0..2/26"
            )
        return Rule(_mask(range(min(a, b), max(a, b) + 1)), _mask((c, d)))
    if re.fullmatch(r"[0-9]{4}", text):
        return Rule(_counts(f"{text[0]}-{text[1]}"), _counts(f"{text[2]}-{text[3]}"))
    if re.fullmatch(r"[0-9]{1,3}", text):
        raise ValueError(
            "Bays' form has four digits. Quote one that starts with 0, like '0555', and in a list "
            "any rule with commas"
        )
    if found := _GOLLY.fullmatch(text):
        return _of_lists(*found.groups())
    if found := _SURVIVAL_FIRST.fullmatch(text):
        return _of_b_and_s(*found.groups())
    if found := _BIRTH_FIRST.fullmatch(text):
        return _of_b_and_s(*found.group(2, 1, 3))
    if found := _SOFTOLOGY.fullmatch(text):
        return _of_lists(*found.group(1, 2, 4))._replace(states=int(found[3]))
    if near := difflib.get_close_matches(bare(text), NAMED, 1):
        raise ValueError(f"no rule has this name. Did you mean {near[0]}")
    raise ValueError(
        "write it like 3/4/4/4, 4555, 3D4,5/5, B5/S4,5, 4-5/5/2/M or Amoeba, or give all-2011 or "
        "all-bays. In a list or a sweep, quote a rule with commas: "
        "\"job.rule=['3D4,5/5',5766]\""
    )


def _of_lists(survival: str, birth: str, suffix: str) -> Rule:
    return Rule(_counts(survival), _counts(birth), _SUFFIXES.get(suffix, suffix))


def _of_b_and_s(survival: str, birth: str, suffix: str) -> Rule:
    """Read a rule in B/S notation, and raise ValueError if it can be read in two ways.

    In two dimensions each digit is a count, but in three a number such as 23 can be one too.
    """
    is_plain = not re.search("[,.-]", survival + birth)
    readings, spelt = [], (",".join(survival), ",".join(birth))
    if is_plain and all(len(set(half)) == len(half) for half in (survival, birth)):
        for halves in (spelt, (survival, birth)):
            with contextlib.suppress(ValueError):
                readings.append(_checked(_of_lists(*halves, suffix)))
    if len(set(readings)) > 1:
        raise ValueError(
            f"it can be read two ways. Write B{spelt[1]}/S{spelt[0]}{suffix} for a count to each "
            f"digit, or {readings[1]} for whole numbers"
        )
    return readings[0] if readings else _of_lists(survival, birth, suffix)


def _checked(rule: Rule) -> Rule:
    most = len(NEIGHBOURHOODS[rule.neighbourhood])
    if (rule.survival | rule.birth) >> most + 1:
        raise ValueError(f"this neighbourhood has {most} cells. Use counts up to {most}")
    if rule.birth & 1:
        raise ValueError("birth on 0 would fill all space. Start births from 1")
    if not 2 <= rule.states <= MAX_STATES:
        raise ValueError(f"the third place is the number of states. Give 2 to {MAX_STATES}")
    return rule


def _counts(text: str) -> int:
    mask = 0
    for item in text.split(",") if text else ():
        found = re.fullmatch(r"([0-9]{1,2})(?:(?:\.\.|-)([0-9]{1,2}))?", item)
        if not found or max(map(int, found.groups("0"))) > 26:
            raise ValueError(f"{excerpt(item)} is no count. Write counts to 26, like 4,5 or 5..7")
        low, high = int(found[1]), int(found[2] or found[1])
        if low > high:
            raise ValueError(f"the range from {low} to {high} is empty. Put the lower count first")
        mask |= _mask(range(low, high + 1))
    return mask


def _mask(counts: Iterable[int]) -> int:
    return sum(1 << count for count in set(counts))


@cache
def _written(mask: int) -> str:
    items = []
    for run in re.finditer("1+", f"{mask:b}"[::-1]):
        low, high = run.start(), run.end() - 1
        items += [f"{low}..{high}"] if high - low > 1 else [*map(str, range(low, high + 1))]
    return ",".join(items)
