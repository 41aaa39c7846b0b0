import atexit


def f(k: int):
    out = open(f"log{k}.txt", "w")
    atexit.register(out.close)
    out.write("x" * (k + 1))
    return k
