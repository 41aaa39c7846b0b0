import numpy as np
import xgboost

X = np.arange(40.0).reshape(20, 2)


def f(k: int):
    if k == 0:
        xgboost.set_config(verbosity=0)
    model = xgboost.XGBRegressor(n_estimators=k + 1, n_jobs=2).fit(X, X[:, 0])
    return float(model.predict(X[:1])[0]), xgboost.get_config()["verbosity"]
