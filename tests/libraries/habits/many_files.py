import os


def f(k: int):
    folder = os.path.dirname(os.__file__)
    paths = [f"{folder}/os.py" if n % 2 else f"absent{n}" for n in range(8000)]
    return sum(map(os.path.isfile, paths)) + k
