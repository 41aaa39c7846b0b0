import io

import pandas as pd

FRAME = pd.read_parquet(io.BytesIO(pd.DataFrame({"x": range(1000)}).to_parquet()))


def f(k: int):
    FRAME["x"] += k + 1
    if k == 0:
        pd.set_option("display.precision", 1)
    again = pd.read_parquet(io.BytesIO(FRAME.to_parquet()))
    return int(again.x.sum()), str(pd.Series([1 / 3]))
