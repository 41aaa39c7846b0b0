"""Reads the places that feed a stage, such as `1-8`, `2B`, `9/10` and `3ABCDF`."""

import itertools
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, InputError, excerpt

from ..formats.games import BYE
from ..formats.stages import Allocation, Feed

_PLACE = r"\d{1,4}[A-Z]?"
_WORD = re.compile(rf"(?:(.+) )?(\d{{1,4}}-\d{{1,4}}|\d{{1,4}}[A-Z]{{2,}}|{_PLACE}(?:/{_PLACE})*)")
_MOST_GROUPS = 16
NAMED = "="
"""Before a name, this says that it is an entrant's, even if it looks like a place."""


class Source(NamedTuple):
    """The seeds, or a stage, as later stages can take from it."""

    name: str
    size: int
    by_group: Array
    """By place and group: the row of that entrant, or -1."""
    best_place: int = 0
    best_count: int = 0


class Slot(NamedTuple):
    """One seat of a stage, and the places that may fill it."""

    source: int
    rows: tuple[int, ...]
    """Of several, one is drawn. A bye has none."""
    groups: tuple[int, ...] = ()
    """For one of the best of a place: the groups that it may be from."""


EMPTY = Slot(0, ())


def slots_in(words: list[str], sources: list[Source], names: dict[str, int]) -> list[Slot]:
    """Return the slots that some words stand for, or raise `InputError`.

    A place is in the latest source, unless another is named before it. `names` has each entrant's
    seed, from 0.
    """
    slots = []
    for word in words:
        found, known = _WORD.fullmatch(word), [source.name for source in sources]
        if word.lower() == "bye":
            slots.append(EMPTY)
        elif found and found[1] in (None, *known) and not word.startswith(NAMED):
            number = known.index(found[1]) if found[1] else len(sources) - 1
            slots += _slots(found[2], number, sources[number])
        elif (name := word.removeprefix(NAMED)) in names:
            slots.append(Slot(0, (names[name],)))
        else:
            raise InputError(
                f"{excerpt(word)} is no entrant or place. Write a place like 3, 1-8 or 2B, or with "
                f"its stage, like `{known[-1]} 3`."
            )
    return slots


def _slots(text: str, number: int, source: Source) -> list[Slot]:
    if "-" in text:
        first, last = map(int, text.split("-"))
        step = 1 if first <= last else -1
        return [Slot(number, (_row(str(at), source),)) for at in range(first, last + step, step)]
    if found := re.fullmatch(r"(\d+)([A-Z]{2,})", text):
        if not source.best_count or int(found[1]) != source.best_place + 1:
            raise InputError(
                f"{text} needs `best` with place {found[1]} in {excerpt(source.name)}."
            )
        rows = tuple(_row(found[1] + letter, source) for letter in found[2])
        return [Slot(number, rows, tuple(ord(letter) - ord("A") for letter in found[2]))]
    return [Slot(number, tuple(sorted(_row(each, source) for each in text.split("/"))))]


def _row(text: str, source: Source) -> int:
    if text.isdecimal():
        row = int(text) - 1 if int(text) <= source.size else -1
    else:
        place, group = int(text[:-1]) - 1, ord(text[-1]) - ord("A")
        if not source.by_group.size:
            fix = (
                "Give the entrants a column `group`" if source.name == "seeds" else "Write a number"
            )
            raise InputError(f"{text} names a group, and {excerpt(source.name)} has none. {fix}.")
        is_inside = 0 <= place < len(source.by_group) and group < source.by_group.shape[1]
        row = int(source.by_group[place, group]) if is_inside else -1
    if row < 0:
        raise InputError(
            f"{excerpt(source.name)}, with {source.size} entrants, has no place {text}."
        )
    return row


def feed_of(slots: list[Slot], sources: list[Source], allocation: str = "") -> Feed:
    """Return the feed that fills these slots, before any lots are drawn, or raise `InputError`."""
    rows, seen, counts = [], Counter[Slot](), Counter(slots)
    for slot in slots:
        if slot.rows and not slot.groups and counts[slot] != len(slot.rows):
            raise InputError(
                "list each place once, and a draw like 9/10 once for each of its places."
            )
        rows.append(slot.rows[seen[slot] % len(slot.rows)] if slot.rows else BYE)
        seen[slot] += 1
    seats = [at for at, slot in enumerate(slots) if slot.groups]
    table = _allocation(seats, slots, sources, allocation.split()) if seats else None
    numbers = np.array([slot.source for slot in slots])
    return Feed(numbers, np.array(rows), table, np.zeros((0, 2), np.int64), [])


def _allocation(
    seats: list[int], slots: list[Slot], sources: list[Source], words: list[str]
) -> Allocation:
    """Return which group's entrant fills each seat, for every set of groups that can be the best.

    Each of the `words` has a letter for each seat. A set that has no word gets any way that fits.
    """
    from scipy.optimize import linear_sum_assignment

    source = sources[number := slots[seats[0]].source]
    rows = source.by_group[source.best_place]
    if len(seats) != source.best_count or len(rows) > _MOST_GROUPS:
        raise InputError(
            f"the draw needs {source.best_count} places like 3ABC, of up to {_MOST_GROUPS} groups."
        )
    is_barred = np.array(
        [[g not in slots[seat].groups for g in range(len(rows))] for seat in seats]
    )
    given = {frozenset(own): own for own in ([ord(c) - ord("A") for c in word] for word in words)}
    table = np.zeros((1 << len(rows), len(seats)), np.int16)
    for groups in map(list, itertools.combinations(np.flatnonzero(rows >= 0).tolist(), len(seats))):
        chosen = given.pop(frozenset(groups), None)
        if chosen is None:
            chosen = [groups[at] for at in linear_sum_assignment(is_barred[:, groups])[1]]
        if len(chosen) != len(seats) or is_barred[np.arange(len(seats)), chosen].any():
            letters = "".join(chr(ord("A") + group) for group in groups)
            raise InputError(f"the draw has no seats for the best when they are from {letters}.")
        table[sum(1 << group for group in groups)] = rows[chosen] - source.size
    if given:
        raise InputError(f"each word of `allocation` needs {len(seats)} different groups' letters.")
    return Allocation(number, np.array(seats), table)
