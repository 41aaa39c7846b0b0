"""Gathers a file's knockout games into ties, and links each to the ties that led to it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from .schedule import Game, rounds_to_go


@dataclass(eq=False)
class Tie:
    """The games that two sides play one after another."""

    games: list[Game]
    before: list["Tie | str"] = field(default_factory=list)
    """For each side: the tie that it came from, or its name if this is its first."""
    went_on: str | None = None
    """The side that a later tie has."""

    @property
    def sides(self) -> tuple[str, str]:
        """Return both sides, as the first game lists them."""
        return self.games[0].first, self.games[0].second

    @property
    def height(self) -> int:
        """Return the number of rounds up to and including this tie."""
        return 1 + max((each.height for each in self.before if isinstance(each, Tie)), default=0)

    @property
    def played(self) -> list[Game]:
        """Return the games that have a result."""
        return [game for game in self.games if game.lead is not None]

    def wins(self, side: str) -> int:
        """Return how many of the games a side has won."""
        return sum(game.lead == (1 if game.first == side else -1) for game in self.played)

    def goals(self, side: str) -> int:
        """Return a side's goals in all the games. A win with no score counts as 1 to 0."""
        scores = ((g, g.goals or (g.lead == 1, g.lead == -1)) for g in self.played)
        return sum(int(own[game.first != side]) for game, own in scores)

    @property
    def shoot_out(self) -> str | None:
        """Return the side that won a shoot-out after the last game."""
        last = self.played[-1] if self.played else None
        return (
            None
            if not (last and last.shoot_out)
            else last.first
            if last.shoot_out > 0
            else last.second
        )

    def leader(self, is_series: bool) -> str | None:
        """Return the side that is ahead: on wins in a series, and otherwise on goals."""
        count = self.wins if is_series or len(self.games) != 2 else self.goals
        first, second = map(count, self.sides)
        return self.shoot_out if first == second else self.sides[first < second]

    def family(self) -> Iterator["Tie"]:
        """Yield this tie, and all that led to it."""
        yield self
        for each in self.before:
            if isinstance(each, Tie):
                yield from each.family()


def trees_of(
    games: list[Game], may_take: Callable[[Game], bool], rounds: int, is_series: bool
) -> tuple[list[Tie], list[Game]]:
    """Return the latest ties of a bracket of so many rounds, and the games that it cannot have.

    It cannot have a game of a side that has gone out.
    """
    latest, roots, rest = dict[str, Tie](), dict[Tie, None](), list[Game]()
    for tie in _ties_in(games):
        tie.before = [latest.get(side, side) for side in tie.sides]
        earlier = [
            (s, own) for s, own in zip(tie.sides, tie.before, strict=True) if isinstance(own, Tie)
        ]
        are_in = all(not own.went_on and own.leader(is_series) in (None, s) for s, own in earlier)
        if not (
            are_in
            and tie.before[0] is not tie.before[1]
            and tie.height <= rounds
            and may_take(tie.games[0])
        ):
            rest += tie.games
            continue
        for side, own in earlier:
            own.went_on = side
            del roots[own]
        latest |= dict.fromkeys(tie.sides, tie)
        roots[tie] = None
    return list(roots), rest


def _ties_in(games: list[Game]) -> list[Tie]:
    def when(game: Game) -> tuple[float, int, int]:
        """Some files give a whole event one date, and list its final first."""
        return game.seconds, -((game.is_knockout and rounds_to_go(game.label)) or 99), game.row

    is_dated = all(game.seconds for game in games)
    ties, latest = list[Tie](), dict[str, Tie]()
    for game in sorted(games, key=lambda game: when(game)[not is_dated :]):
        if game.first in latest and latest[game.first] is latest.get(game.second):
            latest[game.first].games.append(game)
        else:
            ties.append(Tie([game]))
            latest |= dict.fromkeys(ties[-1].sides, ties[-1])
    return ties
