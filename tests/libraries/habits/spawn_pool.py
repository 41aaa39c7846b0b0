import multiprocessing as mp


def sq(x):
    return x * x


def f(k: int):
    with mp.get_context("spawn").Pool(2) as p:
        return sum(p.map(sq, range(k + 3)))
