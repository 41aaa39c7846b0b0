from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

X, Y = make_classification(80, random_state=0)


def f(k: int):
    forest = RandomForestClassifier(5, random_state=k, n_jobs=2)
    return cross_val_score(forest, X, Y, cv=2, n_jobs=2).tolist()
