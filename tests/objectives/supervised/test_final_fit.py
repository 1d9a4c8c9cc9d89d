import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.neighbors import KNeighborsClassifier

from bakeoff.algorithms.learning.blending import Blend
from bakeoff.objectives import Estimator, Table
from bakeoff.objectives.contender import Run
from bakeoff.objectives.problem import CompletedTrial
from bakeoff.objectives.supervised.search.candidate import Candidate
from bakeoff.objectives.supervised.shipping.ensembles import Recipe
from bakeoff.objectives.supervised.shipping.final_fit import fit_members
from bakeoff.objectives.supervised.shipping.final_rungs import ladders


def blend_of(*models):
    """An even blend of the defaults, and the problem as the verdict sees it."""
    x, y = make_classification(300, 6, random_state=0)
    problem, members = Table(x, y, models=list(models), cv=2), []
    for contender in list(problem.contenders.values())[:-1]:
        found = contender.evaluate({})
        trial = CompletedTrial(0, {}, found.value, 0, found.details, lambda found=found: found.arrays)
        members.append(Candidate(contender, trial))
    return problem.opened(), Recipe(members, Blend([1 / len(members)] * len(members)))


@pytest.mark.slow
def test_fits_at_once_give_the_same_model_as_one_by_one(capfd):
    problem, recipe = blend_of("lightgbm", "catboost", "mlp", "lasso", "extra_trees", "kernel_ridge", "svm")
    assert not any(each.runs_alone for each in ladders(problem, recipe.members, recipe.blend.weights, 4))

    alone, together = (fit_members(problem, recipe, Run(threads), grace=0) for threads in (1, 4))

    rows = problem.source.dataset.encoded.values[:20]
    for first, second in zip(alone, together, strict=True):
        np.testing.assert_allclose(first.sealed, second.sealed, atol=1e-6)
        np.testing.assert_allclose(first.member.outputs(rows), second.member.outputs(rows), atol=1e-6)
    assert capfd.readouterr() == ("", "")


def test_a_users_estimator_is_never_fitted_in_threads():
    problem, recipe = blend_of("ridge", Estimator(KNeighborsClassifier()))
    assert [each.runs_alone for each in ladders(problem, recipe.members, [0.5, 0.5], 4)] == [False, True]
