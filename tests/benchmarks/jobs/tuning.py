"""Two tuning problems of scikit-learn. The keys are powers of ten."""

from sklearn import datasets, kernel_ridge, preprocessing, svm
from sklearn.model_selection import cross_val_score

PATIENTS, PROGRESS = datasets.load_diabetes(return_X_y=True)
CELLS, SIZES = (
    (data := preprocessing.scale(datasets.load_breast_cancer().data))[:300, 4:],
    data[:300, 0],
)


def svr_on_diabetes(c: float = 0, gamma: float = 0, epsilon: float = 0):
    model = svm.SVR(C=10**c, gamma=10**gamma, epsilon=10**epsilon)
    return _error(model, PATIENTS, PROGRESS)


def kernel_ridge_on_cells(alpha: float = 0, gamma: float = 0):
    model = kernel_ridge.KernelRidge(alpha=10**alpha, kernel="rbf", gamma=10**gamma)
    return _error(model, CELLS, SIZES)


def _error(model, inputs, targets):
    return -cross_val_score(
        model, inputs, targets, cv=2, scoring="neg_root_mean_squared_error"
    ).mean()
