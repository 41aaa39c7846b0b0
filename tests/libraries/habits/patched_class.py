from sklearn.linear_model import Ridge


def f(k: int):
    if k == 0:
        usual = Ridge.predict
        Ridge.predict = lambda self, X: usual(self, X).round()
    return float(Ridge().fit([[0], [1], [2]], [0, 1, 3]).predict([[1.5]])[0])
