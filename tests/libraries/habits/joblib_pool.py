from joblib import Parallel, delayed

SEEN = []


def g(x):
    SEEN.append(x)
    return x * x


def f(k: int):
    return sum(Parallel(n_jobs=2)(delayed(g)(i + k) for i in range(4)))
