"""Puts the matchmaker's queue to the designer's own function, and checks what comes back."""

from collections import Counter
from typing import Any

import numpy as np

from triptych.sdk import Function

from ..model.tickets import Asker, Pool, Proposal, Ticket, named
from .events import start_chosen
from .world import Rows, Setup, World


class OwnQueue:
    """A designer's own queue function, as the policy of one pool."""

    def __init__(
        self,
        function: Function,
        setup: Setup,
        regions: list[str],
        notes: dict[Any, Any],
        numbering: tuple[int, int],
    ) -> None:
        """Load the function and prepare what it will be shown.

        `numbering` is a step and a start, which make a ticket's id the one in the tables.
        """
        book, self._numbering = setup.book, numbering
        self._asker, self._setup, self._regions = Asker(function, "second"), setup, regions
        size = setup.lobby // book.teams[0] if book.teams[0] > 1 else 1
        self._pool = Pool(0, setup.lobby, int(size), setup.smallest, 0, notes)
        self._opens = [dict(zip(regions, row, strict=True)) for row in setup.opens.tolist()]
        self._recipes = {
            tuple(counts): number for number, counts in enumerate(book.counts.tolist())
        }
        self._known: dict[int, Ticket] = {}

    def match_up(self, world: World, rows: Rows) -> None:
        """Show the waiting tickets to the function, and start the matches that it returns.

        It is not called if no match could start. Raises InputError for an illegal match.
        """
        clock, pool = world.clock[0], self._pool
        pool.now, pool.room = float(clock["now"]), self._setup.capacity - int(clock["running"])
        if not pool.room or clock["seats"] < pool.smallest:
            return
        queue = world.queue[: clock["waiting"]]
        slots = dict(zip(world.tickets["ticket"][queue].tolist(), queue.tolist(), strict=True))
        self._known = {
            n: self._known.get(n) or self._ticket(world, slot) for n, slot in slots.items()
        }
        for proposal in self._asker.ask(list(self._known.values()), pool):
            recipe, server = self._recipe(proposal), self._server(proposal.tickets)
            chosen = [slots[ticket.id // self._numbering[0]] for ticket in proposal.tickets]
            world.scratch.chosen[: len(chosen)] = chosen
            if has_teams := bool(proposal.teams) and pool.team_size > 1:
                world.tickets["team"][chosen] = [
                    n for n, team in enumerate(proposal.teams) for _ in team
                ]
            start_chosen(self._setup, world, rows, len(chosen), recipe, server, has_teams)

    def _ticket(self, world: World, slot: int) -> Ticket:
        own, (step, first) = world.tickets[slot], self._numbering
        number, size, rating, region, arrived = own[
            ["ticket", "party_size", "rating", "region", "arrived"]
        ].item()
        return Ticket(
            number * step + first,
            size,
            rating,
            self._regions[region],
            arrived,
            self._pool,
            self._opens[region],
        )

    def _recipe(self, proposal: Proposal) -> int:
        (tickets, teams), setup, illegal = proposal, self._setup, self._asker.illegal
        sizes, players = Counter(t.party_size for t in tickets), sum(t.party_size for t in tickets)
        if not setup.smallest <= players <= setup.lobby:
            span = str(setup.lobby)
            if setup.smallest < setup.lobby:
                span = f"{setup.smallest} to {span}"
            raise illegal(f"{named(tickets)} hold {players} players, and a match takes {span}")
        if players < setup.lobby and max(t.wait for t in tickets) < setup.short_after:
            raise illegal(
                f"{named(tickets)} are a short match, and none has waited "
                f"job.short_after={setup.short_after:g}"
            )
        recipe = self._recipes.get(tuple(sizes[size] for size in range(len(setup.parties))))
        if recipe is None:
            parties = "+".join(str(ticket.party_size) for ticket in tickets)
            raise illegal(f"the parties of {named(tickets)} ({parties}) do not make whole teams")
        count, given = setup.book.teams[recipe], [sum(t.party_size for t in team) for team in teams]
        if teams and count > 1 and given != [players // count] * count:
            shape = " against ".join(map(str, given))
            raise illegal(
                f"{named(tickets)} play {shape}, and need {count} teams of {players // count}"
            )
        return recipe

    def _server(self, tickets: list[Ticket]) -> int:
        """Return the server with the least worst latency, of those that all the tickets may use."""
        if len(self._regions) == 1:
            return 0
        if not (shared := set.intersection(*(ticket.servers for ticket in tickets))):
            raise self._asker.illegal(f"{named(tickets)} share none of their `servers` yet")
        worst = self._setup.latency[[self._regions.index(t.region) for t in tickets]].max(axis=0)
        return int(np.where([name in shared for name in self._regions], worst, np.inf).argmin())
