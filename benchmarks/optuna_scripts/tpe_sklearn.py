"""TPE on a conditional space of scikit-learn models, with user attributes."""

import optuna
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier


def objective(trial):
    if trial.suggest_categorical("model", ["svc", "tree"]) == "svc":
        model = SVC(C=trial.suggest_float("C", 1e-2, 1e6, log=True))
    else:
        model = DecisionTreeClassifier(max_depth=trial.suggest_int("depth", 1, 16, log=True), random_state=0)
    scores = cross_val_score(model, *wine, cv=2)
    trial.set_user_attr("spread", scores.std())
    return scores.mean()


if __name__ == "__main__":
    wine = load_wine(return_X_y=True)
    study = optuna.create_study(direction="maximize", pruner=optuna.pruners.NopPruner())
    study.set_user_attr("data", "wine")
    study.optimize(objective, n_trials=20)
