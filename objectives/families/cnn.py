"""A convolutional network on pictures: images, or spectrograms. PyTorch loads at the first fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import optuna

from ...algorithms.learning.calibration import fit_temperature, softmax
from ...algorithms.learning.convolution import max_blocks
from ...algorithms.statistics.metrics import METRICS
from ..errors import require_extra
from ..predictors.base import Predictor
from ..predictors.cnn import padding_of
from ..space import Choice, Float, Int, Params, Space
from ..supervised.data.rows import Rows, Shape
from ..supervised.family import CrossFit, Family, Fitting, Folds, OnFold

CHECKS = 8
"""A trial reports its score after the epoch that completes each of this many parts of its training."""
_MAX_BLOCKS = 5
_DEFAULT_VIEWS = 48_000
"""About how many pictures a default fit sees, over all its epochs."""
_MIN_DEFAULT_EPOCHS = 3
_MAX_DEFAULT_EPOCHS = 24
_MAX_SMALL_SIDE = 40
_ROUNDING_SLACK = 1e-9


@dataclass(frozen=True)
class _Trial(Fitting):
    after_epoch: Any = None
    """Called during the first fold, whose seed is 0."""


class CNN(Family):
    """A convolutional network, trained from scratch.

    Args:
        side: The shortest side of any input, in pixels.
        is_spectrogram: Whether the inputs are spectrograms, which are never turned or mirrored.
        device: Where to train: `cpu`, a CUDA device such as `cuda:1`, or `auto` for a GPU if there is one.
    """

    name = "cnn"
    calibrated = True
    seed_gain = 0.1
    efforts = (0.25, 1.0)
    cost_power = 0.5
    pruner = optuna.pruners.MedianPruner(n_startup_trials=2, n_warmup_steps=2)

    def __init__(self, side: int, *, is_spectrogram: bool = False, device: str = "auto") -> None:
        self.side = side
        self.is_spectrogram = is_spectrogram
        self.device = device

    def finds_gpu(self, device: str) -> bool:
        require_extra("torch", "images")
        from ..pretrained.networks import has_gpu

        return has_gpu(device)

    def space(self, shape: Shape) -> Space:
        kernels = [kernel for kernel in (3, 5, 7) if max_blocks(self.side, kernel, stride=2)]
        epochs = self._default_epochs(shape)
        ranges = {
            "kernel_size": Choice(kernels),
            "stride": Choice([1, 2]),
            "padding": Choice(["same", "valid"]),
            "depth": Int(2, _MAX_BLOCKS),
            "filters": Int(8, 48, step=8),
            "head": Choice(["flatten", "max", "average"]),
            "dropout": Float(0.0, 0.5),
            "learning_rate": Float(1e-3, 3e-2, log=True),
            "epochs": Int(max(2 * epochs // 3, 1), 3 * epochs, log=True),
            "jitter": Float(0.0, 0.2),
        }
        if not self.is_spectrogram:
            ranges["mirror"] = Choice([False, True])
        return Space(ranges, at_most={"depth": self._max_depth})

    def starts(self, shape: Shape) -> Sequence[Params]:
        is_large = self.side > _MAX_SMALL_SIDE
        default = {
            "kernel_size": 5 if is_large else 3,
            "stride": 2 if is_large else 1,
            "padding": "same",
            "depth": 3,
            "filters": 16,
            "head": "max" if is_large else "flatten",
            "dropout": 0.1,
            "learning_rate": 1e-2,
            "epochs": self._default_epochs(shape),
            "jitter": 0.08,
            "mirror": False,
        }
        # "max" suits things that may be anywhere in the picture, or at any time in the clip.
        other_head = {"head": "flatten" if is_large else "max", "filters": 24, "mirror": is_large}
        longer = {"filters": 32, "epochs": 2 * default["epochs"], "dropout": 0.2}
        return [default, other_head, longer]

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        require_extra("torch", "images")
        from .cnn_training import train_network

        # On more rows than a fold had, fewer epochs still make more steps.
        epochs = params["epochs"] * run.effort * max(run.growth, 1) ** (self.cost_power - 1)
        params = params | {"epochs": epochs}
        after_epoch = None
        if isinstance(run, _Trial) and seed == 0:
            after_epoch = run.after_epoch
        may_turn = not self.is_spectrogram
        return train_network(
            train, params, run, seed, device=self.device, may_turn=may_turn, after_epoch=after_epoch
        )

    def cross_fit(self, folds: Folds, params: Params, run: Fitting, on_fold: OnFold) -> CrossFit:
        """The steps that it reports are epochs of the first fold, so a poor trial ends early in that."""
        require_extra("torch", "images")  # Importing it is no part of a fit's time.
        _, held_out = folds[0]
        is_only_fold = len(folds) == 1
        # With one fold, a trial that has ended its training has nothing left to save.
        last_check = CHECKS - 1 if is_only_fold else CHECKS
        reported = 0

        def after_epoch(progress: float, score: Callable[[np.ndarray], np.ndarray]) -> None:
            nonlocal reported
            due = min(int(progress * CHECKS + _ROUNDING_SLACK), last_check)
            if reported >= due or (is_only_fold and progress >= 1):
                return
            scores = score(held_out.values)
            scale, offsets = fit_temperature(scores, held_out.y)
            value = METRICS[held_out.shape.metric](held_out.y, softmax(scale * scores + offsets))
            for _ in range(reported, due):
                run.report(value)
            reported = due

        trial = _Trial(**vars(run), after_epoch=after_epoch)
        return super().cross_fit(folds, params, trial, lambda _: None)

    def _max_depth(self, chosen: Params) -> int:
        if not {"kernel_size", "stride", "padding"} <= chosen.keys():
            return _MAX_BLOCKS
        blocks = max_blocks(
            self.side, chosen["kernel_size"], stride=chosen["stride"], padding=padding_of(chosen)
        )
        return max(blocks, 1)

    def _default_epochs(self, shape: Shape) -> int:
        return int(np.clip(_DEFAULT_VIEWS // shape.rows, _MIN_DEFAULT_EPOCHS, _MAX_DEFAULT_EPOCHS))
