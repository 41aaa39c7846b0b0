import optuna


def f(k: int):
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=k))
    study.optimize(lambda trial: trial.suggest_float("x", -1, 1) ** 2, 12)
    return round(study.best_value, 8)
