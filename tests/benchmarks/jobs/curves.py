"""Learning curves, each with three settings from 0 to 1."""

import math

import numpy as np

EPOCHS = 54


def descent(a: float, b: float, c: float, rng):
    """Stochastic gradient descent on a ridge regression: rate, momentum and penalty."""
    fixed = np.random.default_rng(0)
    x = fixed.normal(size=(260, 20)) * np.geomspace(1, 0.05, 20)
    y = x @ fixed.normal(size=20) + fixed.normal(0, 0.5, 260)
    weights = speed = np.zeros(20)
    for epoch in range(1, EPOCHS + 1):
        for rows in rng.permutation(60).reshape(4, 15):
            slope = x[rows].T @ (x[rows] @ weights - y[rows]) / 15 + 10 ** (4 * c - 4) * weights
            speed = 0.95 * b * speed - 10 ** (3 * a - 3) * slope
            weights = np.clip(weights + speed, -1e3, 1e3)
        yield {"epoch": epoch, "loss": float(np.mean((x[60:] @ weights - y[60:]) ** 2))}


def crossing(a: float, b: float, c: float, rng):
    """The settings that fall fastest end higher, so early leaders mislead."""
    floor = 0.2 + 0.4 * a**2 + (b - 0.6) ** 2 + 0.5 * (c - 0.3) ** 2
    for epoch in range(1, EPOCHS + 1):
        yield {
            "epoch": epoch,
            "loss": floor + math.exp(-epoch * (0.03 + 0.3 * a)) + rng.normal(0, 0.005),
        }


def plateaus(a: float, b: float, c: float, rng):
    """A power law over a rugged floor."""
    floor = 1 - math.exp(-4 * ((a - 0.7) ** 2 + (b - 0.2) ** 2)) + 0.1 * math.sin(9 * c) ** 2
    for epoch in range(1, EPOCHS + 1):
        yield {"epoch": epoch, "loss": floor + epoch ** -(0.4 + 0.4 * c) + rng.normal(0, 0.01)}
