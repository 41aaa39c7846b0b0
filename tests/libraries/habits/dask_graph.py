import dask
import dask.array as da


def f(k: int):
    if k == 0:
        dask.config.set(scheduler="synchronous")
    return float(da.arange(100, chunks=10).sum().compute()) + k, dask.config.get("scheduler", None)
