"""Exact odds of small tournaments, and slow twins of the formats' kernels."""

import itertools
import math
from collections import Counter

import numpy as np


def beats(ratings, one, other, best_of=1):
    p = 1 / (1 + 10 ** ((ratings[other] - ratings[one]) / 400))
    return sum(
        math.comb(best_of, k) * p**k * (1 - p) ** (best_of - k)
        for k in range(best_of // 2 + 1, best_of + 1)
    )


def knockout_odds(ratings, best_of=1):
    """By entrant and place. The ratings are from the highest down."""
    slots, odds, left = [0], Counter(), len(ratings)
    while len(slots) < left:
        slots = [seed for own in slots for seed in (own, 2 * len(slots) - 1 - own)]
    there = [{seed: 1.0} if seed < left else {} for seed in slots]
    while len(there) > 1:
        pairs = list(zip(there[::2], there[1::2], strict=True))
        there, left = [], len(pairs)
        for one, other in pairs:
            there.append({})
            for own, rivals in ((one, other), (other, one)):
                for seed, chance in own.items():
                    lost = sum(
                        p * beats(ratings, rival, seed, best_of) for rival, p in rivals.items()
                    )
                    odds[seed, left + 1] += chance * lost
                    there[-1][seed] = chance * (1 - lost)
    odds.update({(seed, 1): chance for seed, chance in there[0].items()})
    return odds


def round_robin_odds(ratings, draws, legs=1):
    """Every outcome of every match, with ties shared out evenly."""
    count, odds, hurdle = len(ratings), Counter(), (1 + draws) / (1 - draws)
    pairs = list(itertools.combinations(range(count), 2)) * legs
    strength = [10 ** (rating / 400) for rating in ratings]
    for leads in itertools.product((1, 0, -1), repeat=len(pairs)):
        chance, points = 1.0, [0] * count
        for (one, other), lead in zip(pairs, leads, strict=True):
            won = strength[one] / (strength[one] + hurdle * strength[other])
            lost = strength[other] / (strength[other] + hurdle * strength[one])
            chance *= {1: won, 0: 1 - won - lost, -1: lost}[lead]
            points[one] += (1, 3, 0)[lead]
            points[other] += (1, 0, 3)[lead]
        for seed, own in enumerate(points):
            above, tied = sum(other > own for other in points), points.count(own)
            odds.update({(seed, above + 1 + k): chance / tied for k in range(tied)})
    return odds


def dead_matches(log, count, most=3):
    """Of a round robin for the title: nobody in them can still win, or only one entrant can."""
    points, left, dead = [0] * count, Counter(side for row in log for side in row[1:3]), 0
    for _, matches in itertools.groupby(log, lambda row: row[0]):
        alive = {n for n in range(count) if points[n] + most * left[n] >= max(points)}
        for _, one, other, lead in matches:
            dead += len(alive) == 1 or not alive & {one, other}
            points[one] += (1, 3, 0)[lead]
            points[other] += (1, 0, 3)[lead]
            left.subtract([one, other])
    return dead, points


def mean_correlation(places, strengths):
    """Spearman's, over every order that breaks the ties."""
    truth = np.argsort(np.argsort(-strengths, kind="stable"))
    orders = [
        np.argsort(order)
        for order in itertools.permutations(range(len(places)))
        if (np.diff(places[list(order)]) >= 0).all()
    ]
    return np.mean([np.corrcoef(ranks, truth)[0, 1] for ranks in orders])
