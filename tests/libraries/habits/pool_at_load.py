import multiprocessing
from multiprocessing.pool import ThreadPool

POOL, COUNT = ThreadPool(2), multiprocessing.Value("i", 0)


def f(k: int):
    COUNT.value += 1
    return POOL.map(abs, [-k]), COUNT.value
