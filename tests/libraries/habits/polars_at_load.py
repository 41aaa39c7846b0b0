import polars as pl

FRAME = pl.DataFrame({"a": range(1000)}).group_by(pl.col("a") % 3).len().sort("a")


def f(k: int):
    return FRAME.group_by("len").agg(pl.col("a").sum() + k).sort("len").rows()
