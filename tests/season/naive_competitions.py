"""Exact odds of small competitions, from every way in which their games can end."""

import itertools
import math
from collections import Counter, defaultdict


def chances(gap, draws=0.0):
    """Of a win, a draw and a loss, for a lead on Elo's scale."""
    hurdle, odds = (1 + draws) / (1 - draws), 10 ** (gap / 400)
    won, lost = odds / (odds + hurdle), 1 / (1 + hurdle * odds)
    return {1: won, 0: 1 - won - lost, -1: lost}


def series(gap, edges, ahead=0, behind=0):
    """The chance to win most of some games, each with its own advantage."""
    if 2 * max(ahead, behind) > len(edges):
        return float(ahead > behind)
    won = chances(gap + edges[ahead + behind])[1]
    return won * series(gap, edges, ahead + 1, behind) + (1 - won) * series(
        gap, edges, ahead, behind + 1
    )


def tables(members, ratings, draws, played=(), points=(3, 1, 0)):
    """Each final order of a round robin with its chance, and each member's points in it."""
    known = {frozenset(game[:2]) for game in played}
    pairs = [pair for pair in itertools.combinations(members, 2) if frozenset(pair) not in known]
    found = Counter()
    for leads in itertools.product((1, 0, -1), repeat=len(pairs)):
        games = [(*pair, lead) for pair, lead in zip(pairs, leads, strict=True)]
        chance = math.prod(chances(ratings[a] - ratings[b], draws)[lead] for a, b, lead in games)
        totals = dict.fromkeys(members, 0)
        for one, other, lead in (*games, *played):
            totals[one] += points[1 - lead]
            totals[other] += points[1 + lead]
        for order in (orders := by_lot(members, totals.get)):
            found[order, tuple(totals[name] for name in order)] += chance / len(orders)
    return found


def by_lot(names, key):
    """Every order from the highest key down."""
    return [o for o in itertools.permutations(names) if [*map(key, o)] == sorted(map(key, o))[::-1]]


def bracket(slots, beats, rearranged=lambda slots: [slots]):
    """By entrant and the slots of a round: the chance to be in it. None is a bye."""
    found = defaultdict(float)
    for name in filter(None, slots):
        found[name, len(slots)] = 1.0
    pairs = [[name for name in pair if name] for pair in zip(slots[::2], slots[1::2], strict=False)]
    for winners in itertools.product(*pairs) if pairs else ():
        chance = math.prod(
            beats(name, other)
            for name, pair in zip(winners, pairs, strict=True)
            for other in pair
            if other != name
        )
        for order in (orders := rearranged(winners)):
            for key, value in bracket(order, beats, rearranged).items():
                found[key] += chance * value / len(orders)
    return found


def ranking(teams, results, tiebreaks):
    """A key for each team, which orders the table. A result is both teams and their goals."""

    def figures(team, among):
        home = [(x, y) for a, b, x, y in results if a == team and b in among]
        away = [(y, x) for a, b, x, y in results if b == team and a in among]
        points = sum(3 * (x > y) + (x == y) for x, y in home + away)
        gap, scored = sum(x - y for x, y in home + away), sum(x for x, _ in home + away)
        return {
            "points": points,
            "difference": gap,
            "scored": scored,
            "wins": sum(x > y for x, y in home + away),
            "away_scored": sum(x for x, _ in away),
            "head_to_head": (points, gap),
            "mini_league": (points, gap, scored),
        }

    keys = dict.fromkeys(teams, ())
    for name in ("points", *tiebreaks):
        is_among_tied = name in ("head_to_head", "mini_league")
        among = {t: [o for o in teams if keys[o] == keys[t] or not is_among_tied] for t in teams}
        keys = {team: (*keys[team], figures(team, among[team])[name]) for team in teams}
    return keys
