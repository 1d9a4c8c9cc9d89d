"""Who races on a table."""

from collections.abc import Sequence
from typing import Any

from ... import families
from ...families.estimator import Estimator
from ...supervised.family import Family


def chosen_families(models: Any) -> Sequence[str | Family]:
    """A bare scikit-learn estimator races with its own settings."""
    if models is None:
        return [name for name in families.DEFAULT if families.built_in()[name].is_installed]
    if isinstance(models, str):
        return [name.strip() for name in models.split(",")]
    named = [models] if isinstance(models, Family) or hasattr(models, "fit") else models
    return [each if isinstance(each, str | Family) else Estimator(each) for each in named]
