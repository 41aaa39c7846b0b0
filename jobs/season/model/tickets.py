"""Calls a designer's own queue, in a season or the matchmaker, and checks what it returns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from triptych.sdk import Function, InputError, excerpt


@dataclass
class Pool:
    """The time and the rules, which a designer's queue is given as its second argument."""

    now: float
    lobby: int
    team_size: int
    smallest: int
    """The fewest players in a short match."""
    room: int
    """The matches that can start now. Any more that are returned stay in the queue."""
    notes: dict[Any, Any] = field(default_factory=dict)
    """A dict for the function's own use, kept from call to call."""


@dataclass(eq=False, frozen=True, slots=True)
class Ticket:
    """A party's request for a match, as a designer's queue sees it."""

    id: int
    party_size: int
    rating: float
    """The party's rating, in standard deviations from the mean."""
    region: str
    arrived: float
    pool: Pool = field(repr=False)
    opens: dict[str, float] = field(repr=False)

    @property
    def wait(self) -> float:
        """Return the wait so far: seconds in the matchmaker, and rounds in a season."""
        return self.pool.now - self.arrived

    @property
    def servers(self) -> set[str]:
        """Return the regions where the ticket may play, given how long it has waited."""
        return {region for region, wait in self.opens.items() if wait <= self.wait}


class Proposal(NamedTuple):
    """A match that a designer's queue asks for."""

    tickets: list[Ticket]
    teams: list[list[Ticket]]
    """The tickets by team, or empty if the teams are left to be drawn."""


class Asker:
    """A caller of a designer's queue function, which checks the tickets that come back."""

    def __init__(self, function: Function, unit: str) -> None:
        self._name, self._function, self._unit = function.name, function.load(), unit

    def ask(self, waiting: list[Ticket], pool: Pool) -> Iterator[Proposal]:
        """Call the queue function, and yield as many of its matches as the pool has room for.

        Raises InputError unless they are lists of waiting tickets, with none used twice.
        """
        self._now, free, taken = pool.now, set(waiting), set[Ticket]()
        answer = self._function(list(waiting), pool)
        for number, match in enumerate(self._listed(() if answer is None else answer, "matches")):
            items = self._listed(match, "tickets, for each match")
            is_teamed = bool(items) and not any(isinstance(item, Ticket) for item in items)
            teams = (
                [self._listed(item, "tickets, for each team") for item in items]
                if is_teamed
                else []
            )
            tickets = [ticket for team in teams for ticket in team] if is_teamed else items
            for ticket in tickets:
                if not isinstance(ticket, Ticket):
                    raise self.illegal(
                        f"{excerpt(ticket)} is no ticket. Return those that it is given"
                    )
                if ticket in taken:
                    raise self.illegal(f"ticket {ticket.id} is used twice")
                if ticket not in free:
                    raise self.illegal(f"ticket {ticket.id} is not waiting")
                taken.add(ticket)
            if number < pool.room:
                yield Proposal(tickets, teams)

    def illegal(self, problem: str) -> InputError:
        """Return the error for an illegal match, which names the queue and when it was asked."""
        when = f"{self._unit} {self._now:,.10g}"
        return InputError(f"job.queue={self._name} made an illegal match at {when}: {problem}.")

    def _listed(self, items: Any, what: str) -> list[Any]:
        if not isinstance(items, Iterable) or isinstance(items, str):
            raise self.illegal(f"it must return a list of {what}, and gave {excerpt(items)}")
        return list(items)


def named(tickets: list[Ticket]) -> str:
    """Return a phrase like "tickets 3, 8" for a message, with at most twelve ids."""
    numbers = ", ".join(str(each.id) for each in tickets[:12])
    return f"tickets {numbers}{' and more' if len(tickets) > 12 else ''}"
