"""The families for tables, with starting settings that suit many dense features of one kind."""

from collections.abc import Sequence

from .. import families
from ..families.cnn import CNN
from ..families.finetune import FineTune
from ..families.lightgbm import LightGBM
from ..families.linear import Ridge
from ..families.mlp import MLP
from ..families.svm import SVM
from ..space import Choice, Float, Params, Space
from ..supervised.data.rows import Shape
from ..supervised.family import Family

PREFIX = "pretrained_"
"""Before the name of a family that learns from a pretrained encoder's vectors."""


def with_network(network: CNN) -> dict[str, Family]:
    """The families that learn from plain features, by name, with `network` first."""
    adapted = {kind.name: kind() for kind in (_SVM, _Ridge, _MLP, _LightGBM)}
    return {network.name: network, **families.built_in(), **adapted}


def on_vectors() -> dict[str, Family]:
    """The families that learn from a pretrained encoder's vectors, by their prefixed names."""
    adapted = {kind.name: kind() for kind in (_SVMOnVectors, _RidgeOnVectors, _MLP, _LightGBM)}
    # The adapted families come first, and replace the built-in ones of the same names.
    by_name = {**adapted, **families.built_in(), **adapted}
    twins = {}
    for name, family in by_name.items():
        if name != "baseline":
            family.name = PREFIX + name
            twins[family.name] = family
    return twins


def is_pretrained(contender: object) -> bool:
    return isinstance(contender, str) and (contender.startswith(PREFIX) or contender == FineTune.name)


class _RidgeOnVectors(Ridge):
    priority = 1.0

    def space(self, shape: Shape) -> Space:
        return Space({"alpha": Float(1e-4, 10.0, log=True), "pieces": Choice([1])})

    def starts(self, shape: Shape) -> Sequence[Params]:
        return [{"alpha": 20 / shape.rows, "pieces": 1}]


class _SVMOnVectors(SVM):
    priority = 0.6

    def starts(self, shape: Shape) -> Sequence[Params]:
        return [{"C": 10.0, "gamma": 0.3}]


class _SVM(SVM):
    def starts(self, shape: Shape) -> Sequence[Params]:
        return [super().starts(shape)[0] | {"C": 10.0, "gamma": 0.5}, {"gamma": 0.15, "C": 30.0}]


class _Ridge(Ridge):
    def starts(self, shape: Shape) -> Sequence[Params]:
        return [super().starts(shape)[0] | {"pieces": 1}]


class _MLP(MLP):
    def starts(self, shape: Shape) -> Sequence[Params]:
        return [super().starts(shape)[0] | {"pieces": 1, "width": 128, "learning_rate": 3e-3}]


class _LightGBM(LightGBM):
    def starts(self, shape: Shape) -> Sequence[Params]:
        quick = {"extra_trees": True, "feature_fraction": 0.15, "learning_rate": 0.15}
        return [super().starts(shape)[0] | quick, {"extra_trees": False}]
