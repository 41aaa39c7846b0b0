import pandas as pd
import statsmodels.formula.api as smf


def squash(x):
    return x / (1 + x)


def f(k: int):
    data = pd.DataFrame({"x": [1.0, 2, 3, 4], "y": [1.0, 3, 2, k]})
    return smf.ols("y ~ squash(x)", data).fit().params.round(6).tolist()
