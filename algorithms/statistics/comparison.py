"""Paired comparison of scores that were measured on the same evidence."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from .intervals import LEVEL, Estimate, student_quantile

DRAWS = 2000


def paired_means(values: np.ndarray, rng: np.random.Generator) -> list[Estimate]:
    """The mean of each column of `values` (units by systems), with Student intervals.

    The draws come from the means' joint normal limit, so their cost does not grow with the units.

    Args:
        values: A score for each independent unit and each system. There must be at least two units.
        rng: It makes the draws, by which `simultaneous_differences` compares the systems.

    Returns:
        Each system's mean, with its 95% interval.
    """
    units = len(values)
    if values.ndim != 2 or units < 2:
        raise ValueError(f"Expected at least two units by systems, got shape {values.shape}.")
    means = values.mean(axis=0)
    # Identical columns share their draws exactly, so that they differ by exactly zero.
    distinct, column = np.unique(values, axis=1, return_inverse=True)
    root = np.linalg.qr(distinct - distinct.mean(axis=0), mode="r") / np.sqrt(units * (units - 1))
    draws = means + (rng.standard_normal((DRAWS, len(root))) @ root)[:, column]
    margins = student_quantile(units) * values.std(axis=0, ddof=1) / np.sqrt(units)
    return [
        Estimate(float(mean), (float(mean - margin), float(mean + margin)), draws[:, index], units)
        for index, (mean, margin) in enumerate(zip(means, margins, strict=True))
    ]


def simultaneous_differences(rivals: Sequence[Estimate], reference: Estimate) -> list[Estimate]:
    """Each rival minus the reference, with intervals that hold together 95% of the time.

    d_j ± q·se_j, where q is the 95th percentile of max_j |d*_j − d_j| / se_j over the shared resamples
    (the single-step max-t method), widened by Student's factor for few units.
    """
    if not rivals:
        return []
    values = np.array([rival.value - reference.value for rival in rivals])
    draws = np.column_stack([rival.draws - reference.draws for rival in rivals])
    draws = draws[np.isfinite(draws).all(axis=1)]
    errors = draws.std(axis=0, ddof=1)
    deviations = np.abs(draws - draws.mean(axis=0)) / np.where(errors > 0, errors, 1)
    normal = NormalDist().inv_cdf((1 + LEVEL) / 2)
    critical = max(np.quantile(deviations.max(axis=1), LEVEL), normal)
    margins = critical * student_quantile(reference.units) / normal * errors
    return [
        Estimate(float(value), (float(value - margin), float(value + margin)))
        for value, margin in zip(values, margins, strict=True)
    ]
