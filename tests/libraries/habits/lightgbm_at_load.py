import lightgbm
import numpy as np

X = np.arange(400.0).reshape(200, 2)
BASE = lightgbm.LGBMRegressor(n_estimators=2, n_jobs=2, verbose=-1).fit(X, X[:, 0])


def f(k: int):
    model = lightgbm.LGBMRegressor(n_estimators=k + 1, n_jobs=2, verbose=-1).fit(X, BASE.predict(X))
    return round(float(model.predict(X[:1])[0]), 6)
