import random

from helper import scale


def simulate(rng, n: int = 3, rate: float = 0.1):
    return {"loss": scale(rate) * n + rng.normal() + random.random()}
