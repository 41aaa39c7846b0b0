import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

THREADS = ThreadPoolExecutor(2)


def square(x):
    return x * x


def f(k: int):
    sums = []
    for method in ("fork", "forkserver", "spawn"):
        with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
            sums.append(sum(pool.map(square, range(k + 3))))
    with multiprocessing.Manager() as manager:
        sums.append(manager.list([k])[0])
    return [*sums, *THREADS.map(square, [k])]
