import multiprocessing as mp


def sq(x):
    return x * x


def f(k: int):
    mp.set_start_method("spawn")
    with mp.Pool(2) as p:
        return sum(p.map(sq, range(k + 3)))
