import multiprocessing

COUNT = multiprocessing.RawValue("i", 0)


def f(k: int):
    COUNT.value += k + 1
    return COUNT.value
