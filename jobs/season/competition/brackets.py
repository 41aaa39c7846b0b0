"""Builds a knockout bracket from its rules, and puts the ties that a file lists in their places."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from triptych.sdk import Array, InputError

from ..formats.bracket import Bracket, Known, Round, standard_draw
from ..formats.games import BYE
from .places import EMPTY, Slot
from .rules import BracketRules
from .ties import Tie

_NAMES = {1: "winner", 2: "final", 4: "semi-finals", 8: "quarter-finals"}


class Placing(NamedTuple):
    """Where known ties lie in a bracket."""

    seats: dict[int, str]
    """Who is in each of the first round's slots."""
    ties: set[tuple[int, int]]
    """The round and the number of each tie, both from 0."""


def seeded(slots: list[Slot]) -> list[Slot]:
    """Return the first round's slots in the usual draw, for these seeds from the best down."""
    return [EMPTY if seed == BYE else slots[seed] for seed in standard_draw(len(slots))]


def rounds_of(rules: BracketRules, slots: list[Slot]) -> list[Round]:
    """Return how each round is played, or raise `InputError`."""
    most = len(slots).bit_length() - 1
    if len(slots) != 1 << most:
        raise InputError(f"the draw has {len(slots)} slots. Fill it up to {2 << most} with `bye`.")
    count = most if rules.rounds is None else rules.rounds
    lists: dict[str, list[Any]] = {"legs": rules.legs, "best_of": rules.best_of}
    lists |= {"courts": rules.courts or [""], "names": rules.names[:count] or [""]}
    if count > most:
        raise InputError(f"{len(slots)} slots last for {most} rounds. Lower `rounds`.")
    for name, values in lists.items():
        if len(values) not in (1, count):
            raise InputError(
                f"`{name}` has {len(values)} values. Give one, or {count}: one a round."
            )
    if rules.pairing == "reseeded" and (EMPTY, EMPTY) in zip(slots[::2], slots[1::2], strict=False):
        raise InputError("a reseeded bracket can have byes only in its first round.")
    each = ([values[at % len(values)] for values in lists.values()] for at in range(count))
    return [_round(legs, best_of, courts) for legs, best_of, courts, _ in each]


def _round(legs: int, best_of: int, courts: str) -> Round:
    if not best_of % 2:
        raise InputError(f"best_of={best_of} could end level. Give an odd number.")
    if legs > 1 and best_of > 1:
        raise InputError("a tie is over legs or best_of, and not both. Drop one.")
    games = max(legs, best_of)
    if courts == "neutral" or not (courts or legs > 1):
        return Round(legs, best_of, np.zeros(games, np.int64))
    if not courts:  # the better seed is at home in the last leg
        return Round(legs, best_of, (-1) ** np.arange(legs)[::-1].copy())
    runs = [*map(int, courts.split("-"))]
    if sum(runs) != games:
        raise InputError(f"courts={courts} must add up to the tie's {games} games.")
    return Round(legs, best_of, np.repeat((-1) ** np.arange(len(runs)), runs))


def round_names(rules: BracketRules, slots: int, rounds: int) -> list[str]:
    """Return the name of each round, and then a word for those who are left."""
    sizes = [slots >> number for number in range(rounds + 1)]
    if len(rules.names) > rounds:
        return rules.names[: rounds + 1]
    if sizes[-1] > 1:
        return [*(rules.names or (f"round {n + 1}" for n in range(rounds))), "goes on"]
    usual = [_NAMES.get(size, f"round of {size}") for size in sizes]
    return [*rules.names, usual[-1]] if len(rules.names) == rounds else usual


def placing_of(roots: list[Tie], candidates: list[set[str]], rounds: int) -> Placing:
    """Return one way to lay the known ties into a bracket, or raise `InputError`.

    `candidates` are those who may be in each slot. A bye has none.
    """
    from scipy.optimize import linear_sum_assignment

    options = defaultdict[int, list[tuple[Tie, dict[int, Placing]]]](list)
    whole = Placing({}, set())
    for root in roots:
        for number in range(root.height - 1, rounds):
            ties = range(len(candidates) >> number + 1)
            if found := {at: fit for at in ties if (fit := _fit(root, number, at, candidates))}:
                options[number].append((root, found))
                break
        else:
            raise misfit(
                next(t for t in reversed([*root.family()]) if not _fits(t, candidates, rounds))
            )
    for number, own in sorted(options.items(), reverse=True):
        ties = range(len(candidates) >> number + 1)
        is_barred = np.array(
            [[at not in found or (number, at) in whole.ties for at in ties] for _, found in own]
        )
        chosen = dict(zip(*linear_sum_assignment(is_barred), strict=True))
        for row, (root, found) in enumerate(own):
            if row not in chosen or is_barred[row, chosen[row]]:
                raise misfit(root)
            whole.seats.update(found[chosen[row]].seats)
            whole.ties.update(found[chosen[row]].ties)
    return whole


def _fits(tie: Tie, candidates: list[set[str]], rounds: int) -> bool:
    places = ((n, at) for n in range(rounds) for at in range(len(candidates) >> n + 1))
    return any(_fit(tie, *place, candidates) for place in places)


def misfit(tie: Tie) -> InputError:
    """Return the error for a tie that has no place in a bracket."""
    return InputError(
        f"{tie.games[0]} cannot be a tie here, given the results before it. Check those, the "
        "seeds and groups, and any job.adjustments."
    )


def _fit(tie: Tie, number: int, at: int, candidates: list[set[str]]) -> Placing | None:
    """Return how a tie and those before it lie, if it can be tie `at` of round `number`."""
    for first, second in (tie.before, tie.before[::-1]):
        one = _arrive(first, number, 2 * at, candidates)
        if one and (other := _arrive(second, number, 2 * at + 1, candidates)):
            return Placing(one.seats | other.seats, one.ties | other.ties | {(number, at)})
    return None


def _arrive(
    source: Tie | str, number: int, slot: int, candidates: list[set[str]]
) -> Placing | None:
    """Return how a side, or a tie's winner, comes to a slot of a round, past any byes."""
    if not number:
        is_there = isinstance(source, str) and source in candidates[slot]
        return Placing({slot: str(source)}, set()) if is_there else None
    halves = [
        own
        for own in (2 * slot, 2 * slot + 1)
        if any(candidates[own << number - 1 : own + 1 << number - 1])
    ]
    if len(halves) == 1:
        found = _arrive(source, number - 1, halves[0], candidates)
        return found and Placing(found.seats, found.ties | {(number - 1, slot)})
    return (
        _fit(source, number - 1, slot, candidates) if halves and isinstance(source, Tie) else None
    )


def lots_of(
    rules: BracketRules, slots: list[Slot], placing: Placing, rounds: int
) -> list[list[Array]]:
    """Return, by round, the sets of slots among which the draw is still open.

    Two slots can change places if the same places lead to both, and neither is in a known tie.
    """
    found = []
    feeds: list[Any] = [slot if slot.rows else None for slot in slots]
    for number in range(max(1, rounds)):
        alike = defaultdict[Any, list[int]](list)
        for at, feed in enumerate(feeds):
            if feed and (number, at // 2) not in placing.ties:
                is_open = rules.pairing == "random" and len(feeds) > 1 and feeds[at ^ 1]
                alike[None if is_open else feed].append(at)
        is_drawn = not number or rules.pairing != "reseeded"
        found.append([np.array(seats) for seats in alike.values() if is_drawn and len(seats) > 1])
        pairs = zip(feeds[::2], feeds[1::2], strict=False)
        feeds = [frozenset(pair) if any(pair) else None for pair in pairs]
    return found


def bracket_of(
    rules: BracketRules,
    rounds: list[Round],
    lots: list[list[Array]],
    roots: list[Tie],
    names: list[str],
) -> Bracket:
    """Return a bracket with its known ties, or raise `InputError` if one has too many games."""
    numbers: dict[str | None, int] = {None: -1} | {name: at for at, name in enumerate(names)}
    ties = [tie for root in roots for tie in root.family()]
    table, rows = np.full((len(names) * bool(ties),) * 2, -1, np.int16), list[list[int]]()
    longest = max((len(own.courts) for own in rounds), default=1)
    for tie in ties:
        first = tie.games[0]
        if not tie.went_on and len(tie.games) > longest + (first.lead == 0):  # or a replay
            raise InputError(f"{first} has {len(tie.games)} games. Raise `legs` or `best_of`.")
        host = numbers[tie.sides[first.edge < 0] if first.edge else None]
        for one, other in (tie.sides, tie.sides[::-1]):
            table[numbers[one], numbers[other]] = len(rows)
            so_far = tie.wins(one), tie.wins(other), tie.goals(one), tie.goals(other)
            rows.append(
                [len(tie.played), *so_far, numbers[tie.went_on], numbers[tie.shoot_out], host]
            )
    known = Known(table, np.array(rows, np.int32).reshape(-1, 8))
    return Bracket(rounds, [[], *lots[1:]][: len(rounds)], rules.pairing == "reseeded", known)
