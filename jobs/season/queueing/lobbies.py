"""Takes a match from start to end: its teams, its result, and what that does to the ratings."""

import math

import numpy as np

from triptych.sdk.draws import branch, fraction
from triptych.sdk.kernels import lean_kernel, lowest_bit, signed

from ..model.matches import gumbel, score_of
from ..ratings import specified
from ..ratings.specified import SCORES
from .arrivals import close, enqueue, release
from .world import AGAIN, LUCK, MATCHED, Rows, Setup, World

_FEW = 12
"""Between two teams, every split of so many parties is tried."""


@lean_kernel
def balance(setup: Setup, world: World, count: int, recipe: int) -> None:
    """Give each of the chosen tickets a team, so that the teams' ratings are close."""
    chosen, tickets, teams = world.scratch.chosen, world.tickets, setup.book.teams[recipe]
    if teams == 2 and count <= _FEW:
        _best_split(world, count)
        return
    for slot in chosen[:count]:
        tickets[slot].team = -1 if teams > 1 else 0
    sums, seated = world.scratch.sums[0], world.scratch.seated
    sums[:teams], seated[:teams] = 0, 0
    # The largest party first and then the strongest, each to the weakest team with room for it.
    for _ in range(count * (teams > 1)):
        pick, best, team = -1, (0, -np.inf), -1
        for slot in chosen[:count]:
            own = int(tickets[slot].party_size), tickets[slot].rating
            if tickets[slot].team < 0 and own > best:
                pick, best = slot, own
        size, rating = best
        for other in range(teams):
            has_room = seated[other, size] < setup.book.packings[recipe, other, size]
            if has_room and (team < 0 or sums[other] < sums[team]):
                team = other
        tickets[pick].team = team
        sums[team] += size * rating
        seated[team, size] += 1


@lean_kernel
def _best_split(world: World, count: int) -> None:
    """Split the chosen tickets into the two equal teams whose ratings are closest.

    The splits are tried in Gray code, so each step moves one party. The first stays in team 0.
    """
    chosen, sizes, weights = world.scratch.chosen, world.scratch.sums[0], world.scratch.sums[1]
    surplus = lead = 0.0
    for own in range(count):
        ticket = world.tickets[chosen[own]]
        sizes[own], weights[own] = ticket.party_size, ticket.party_size * ticket.rating
        surplus, lead = surplus + sizes[own], lead + weights[own]
    split, best = 0, (np.inf, 0)
    for step in range(1, 1 << (count - 1)):
        moved = lowest_bit(step) + 1
        split ^= 1 << moved
        surplus, lead = surplus - 2 * sizes[moved], lead - 2 * weights[moved]
        sizes[moved], weights[moved] = -sizes[moved], -weights[moved]
        if surplus == 0 and (abs(lead), split) < best:
            best = abs(lead), split
    for own in range(count):
        world.tickets[chosen[own]].team = best[1] >> own & 1


@lean_kernel
def start(setup: Setup, world: World, rows: Rows, count: int, teams: int, server: int) -> None:
    """Start a match of the chosen tickets, and write its row and theirs.

    The tickets must have their teams already. With one team, everyone plays alone.
    """
    clock, tickets, chosen = world.clock[0], world.tickets, world.scratch.chosen[:count]
    row, skills = rows.matches[clock.match_rows], world.scratch.sums[0]
    skills[:teams] = 0
    players, total, squares, rated, rated_squares, low, high = (
        0,
        0.0,
        0.0,
        0.0,
        0.0,
        np.inf,
        -np.inf,
    )
    row.longest_wait = row.latency = 0
    for slot in chosen:
        ticket = tickets[slot]
        for member in range(ticket.party_size):
            skill = world.people.records[world.members[slot, member]].skill
            players, total, squares = players + 1, total + skill, squares + skill * skill
            rated, rated_squares = rated + ticket.rating, rated_squares + ticket.rating**2
            low, high = min(low, skill), max(high, skill)
            skills[ticket.team] += skill
        ticket.latency = setup.latency[ticket.region, server]
        row.latency = max(row.latency, ticket.latency)
        row.longest_wait = max(row.longest_wait, clock.now - ticket.arrived)
    row.match, row.started, row.server, row.players = clock.matches, clock.now, server, players
    row.teams, row.team_gap = players, high - low
    if teams > 1:
        low = high = skills[0]
        for skill in skills[:teams]:
            low, high = min(low, skill), max(high, skill)
        row.teams, row.team_gap = teams, (high - low) * teams / players
    row.skill_spread = math.sqrt(max(0.0, squares / players - (total / players) ** 2))
    row.rating_spread = math.sqrt(max(0.0, rated_squares / players - (rated / players) ** 2))
    for slot in chosen:
        ticket = tickets[slot]
        ticket.match, ticket.ends = clock.matches, clock.now + setup.duration
        ticket.spread, ticket.gap = row.skill_spread, row.team_gap
        close(world, rows, slot, signed(MATCHED), clock.now)
        world.playing[(clock.head + clock.playing) % len(world.playing)] = slot
        clock.playing += 1
    clock.matches, clock.match_rows = clock.matches + 1, clock.match_rows + 1
    clock.running += 1


@lean_kernel
def _tickets_in_match(world: World) -> int:
    """Put the tickets of the next match to end in `scratch.chosen`, and return their number."""
    clock, count = world.clock[0], 0
    match = world.tickets[world.playing[clock.head]].match
    while count < clock.playing:
        slot = world.playing[(clock.head + count) % len(world.playing)]
        if world.tickets[slot].match != match:
            break
        world.scratch.chosen[count] = slot
        count += 1
    return count


@lean_kernel
def decide(setup: Setup, world: World) -> None:
    """Fill `scratch.result` for the next match to end. A performance is skill plus luck."""
    clock, scratch, count = world.clock[0], world.scratch, _tickets_in_match(world)
    result, shown, seats, teams = scratch.result, scratch.sums[0], scratch.candidates, 0
    for slot in scratch.chosen[:count]:
        teams = max(teams, world.tickets[slot].team + 1)
    shown[:] = 0
    players = 0
    for slot in scratch.chosen[:count]:
        ticket = world.tickets[slot]
        for member in range(ticket.party_size):
            player, team = world.members[slot, member], ticket.team if teams > 1 else players
            luck = setup.luck * gumbel(branch(branch(ticket.key, LUCK), member))
            shown[team] += world.people.records[player].skill + luck
            seats[2 * players], seats[2 * players + 1] = player, team
            players += 1
    clock.teams = teams = teams if teams > 1 else players
    size, filled = players // teams, scratch.sums[1]
    for team in range(teams):
        ahead = 0
        for other in range(teams):
            ahead += (shown[other] > shown[team]) | ((shown[other] == shown[team]) & (other < team))
        filled[team] = ahead * size
        result.places[team], result.starts[team + 1] = team, (team + 1) * size
    for seat in range(players):
        team = seats[2 * seat + 1]
        result.members[int(filled[team])] = seats[2 * seat]
        filled[team] += 1


@lean_kernel
def finish(setup: Setup, world: World) -> None:
    """End the match that `decide` settled, and update its players' records and ratings.

    Each party then queues again, or goes.
    """
    clock, people, result = world.clock[0], world.people, world.scratch.result
    specified.sum_teams(people.records, result, clock.teams)
    if setup.score == specified.ELO:
        specified.update_elo(people.records, result, clock.teams, setup.elo_k)
    elif setup.score == specified.MU:
        specified.update_plackett_luce(people.records, result, clock.teams)
    specified.award(people.records, result, clock.teams)
    for seat in range(result.starts[clock.teams]):
        player, new = result.members[seat], world.scratch.fresh[seat]
        if setup.score < len(SCORES):
            new = score_of(people.records, player, setup.score)
        is_first = people.records[player].games == 1
        old, people.ratings[player] = 0.0 if is_first else people.ratings[player], new
        clock.total, clock.squares = clock.total + (new - old), clock.squares + (new**2 - old**2)
        clock.rated += is_first
    count = _tickets_in_match(world)
    clock.head, clock.playing = (clock.head + count) % len(world.playing), clock.playing - count
    clock.running -= 1
    for slot in world.scratch.chosen[:count]:
        ticket = world.tickets[slot]
        ticket.key, ticket.logged_wait = branch(ticket.key, AGAIN), np.nan
        if fraction(ticket.key) < setup.again:
            enqueue(setup, world, slot)
        else:
            release(world, slot)
