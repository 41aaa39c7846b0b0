"""Work of a known size, for the engine's benchmarks."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

import triptych


@dataclass
class Config:
    tasks: int = 1
    first: int = 0
    rows: int = 0


def square(number):
    return number * number


def column(rows):
    return np.random.default_rng(0).integers(2**62, size=rows)


async def plan(cfg, run):
    if cfg.rows:
        run.emit("squares", {"value": await run.one(column, cfg.rows)})
    async for value in run.stream(square, range(cfg.first, cfg.first + cfg.tasks)):
        run.emit("squares", {"value": value})


JOB = triptych.Job("loads", Config, {"squares": pa.schema({"value": pa.int64()})}, plan)


def busy(number: int = 0, seconds: float = 0.001):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass
    return number


def reading(number: int = 0):
    import json

    return busy(number, 0.01) + json.loads(Path("data.json").read_text())


def branin(a: float = 0, b: float = 0):
    valley = b - 5.1 * a**2 / (4 * math.pi**2) + 5 * a / math.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(a) + 10


def hartmann(a: float = 0, b: float = 0, c: float = 0, d: float = 0, e: float = 0, f: float = 0):
    widths = [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14]]
    widths += [[3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
    centres = [[1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991]]
    centres += [[2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381]]
    gaps = np.array([a, b, c, d, e, f]) - np.array(centres) / 1e4
    return float(-np.dot([1, 1.2, 3, 3.2], np.exp(-(np.array(widths) * gaps**2).sum(axis=1))))


def rosenbrock(a: float = 0, b: float = 0, c: float = 0):
    return sum(100 * (y - x**2) ** 2 + (1 - x) ** 2 for x, y in ((a, b), (b, c)))


def ackley(a: float = 0, b: float = 0, c: float = 0, d: float = 0):
    x = np.array([a, b, c, d])
    bowl, ripples = -20 * np.exp(-0.2 * np.sqrt(np.mean(x**2))), np.mean(np.cos(2 * np.pi * x))
    return float(bowl - np.exp(ripples) + 20 + np.e)
