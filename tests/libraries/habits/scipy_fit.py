import numpy as np
from scipy import optimize, stats


def f(k: int):
    if k == 0:
        np.seterr(all="raise")
    best = optimize.minimize(lambda x: (x[0] - k) ** 2, [5.0]).x[0]
    return round(float(stats.norm.cdf(best)), 5), np.geterr()["divide"]
