import h5py

FILE = None


def f(k: int):
    global FILE
    was_open, FILE = FILE is not None, h5py.File(f"left{k}.h5", "w")
    FILE["x"] = k
    return was_open
