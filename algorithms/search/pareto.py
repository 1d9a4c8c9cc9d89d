"""Several losses at once: which rows no other beats, and how much of the space they dominate."""

from typing import NamedTuple, Self

import numpy as np

_REFERENCE_MARGIN = 1.1
_RAYS_TO_MEASURE = 512
_MIN_RAYS_TO_RANK = 32


class Scale(NamedTuple):
    """Puts each aim's best loss at 1, and the reference point of a hypervolume at 0."""

    best: np.ndarray
    span: np.ndarray

    @classmethod
    def of(cls, losses: np.ndarray) -> Self:
        """The reference lies a little beyond the front's worst loss, and beyond the median of all."""
        best = losses.min(axis=0)
        worst = np.maximum(losses[on_front(losses)].max(axis=0), np.median(losses, axis=0))
        return cls(best, _REFERENCE_MARGIN * np.where(worst > best, worst - best, 1.0))

    def reaches(self, losses: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """How far each ray runs within the box that each row dominates, to the power of the dimension.

        The mean over the rays of the longest reach is in proportion to the rows' hypervolume (Golovin and
        Zhang, 2020), which so takes time in proportion to the rows, for any number of aims.
        """
        sides = np.maximum(1 - (losses - self.best) / self.span, 0)
        lengths = sides[..., :1] / rays[:, 0]
        for aim in range(1, rays.shape[1]):
            np.minimum(lengths, sides[..., aim : aim + 1] / rays[:, aim], out=lengths)
        return lengths ** rays.shape[1]


def on_front(losses: np.ndarray) -> np.ndarray:
    """Whether each row is beaten by no other. Of equal rows, only the first counts."""
    is_on_front = np.zeros(len(losses), bool)
    left = np.lexsort(losses.T[::-1])
    if losses.shape[1] == 2:
        lowest_before = np.minimum.accumulate(np.append(np.inf, losses[left[:-1], 1]))
        is_on_front[left] = losses[left, 1] < lowest_before
        return is_on_front
    while len(left):
        is_on_front[left[0]] = True
        left = left[(losses[left] < losses[left[0]]).any(axis=1)]
    return is_on_front


def rays(count: int, aims: int, rng: np.random.Generator) -> np.ndarray:
    """Unit vectors spread evenly over the positive part of a sphere."""
    if aims == 2:
        angles = (np.arange(count) + rng.uniform(0.01, 0.99)) / count * np.pi / 2
        return np.column_stack([np.cos(angles), np.sin(angles)])
    vectors = np.abs(rng.standard_normal((count, aims)))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def volume_share(part: np.ndarray, whole: np.ndarray) -> float:
    """The hypervolume of some of the rows of `whole`, over that of all."""
    scale = Scale.of(whole)
    directions = rays(_RAYS_TO_MEASURE, whole.shape[1], np.random.default_rng(0))

    def volume(losses: np.ndarray) -> np.floating:
        return scale.reaches(losses[on_front(losses)], directions).max(axis=0).sum()

    return float(volume(part) / volume(whole))


def best_first(losses: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` best rows. With several aims, they are spread along the front."""
    if losses.shape[1] == 1 or not len(losses):
        return np.argsort(losses[:, 0], kind="stable")[:count]
    directions = rays(max(count, _MIN_RAYS_TO_RANK), losses.shape[1], np.random.default_rng(0))
    reaches = Scale.of(losses).reaches(losses, directions)
    # The best row along each ray, then the second best along each, and so on; the most often named first.
    chosen = np.empty(0, int)
    while len(chosen) < min(count, len(losses)):
        places, votes = np.unique(reaches.argmax(axis=0), return_counts=True)
        chosen = np.append(chosen, places[np.argsort(-votes, kind="stable")])
        reaches[places] = -1
    return chosen[:count]
