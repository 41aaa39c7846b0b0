import os

import torch


def step(x, k):
    return (torch.sin(x) * k + x * int(os.environ.get("SCALE", "1"))).sum()


def f(k: int):
    return round(float(torch.compile(step, fullgraph=True)(torch.arange(8.0), k + 2.0)), 3)
