"""Train a convolutional network by AdamW, with one rise and fall of the learning rate."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional
from torch.optim.adamw import adamw

from ...algorithms.learning.convolution import side_after
from ..contender import Run
from ..space import Params
from ..supervised.rows import Rows
from .cnn import ConvolutionalNetwork, padding_of
from .cnn_network import Layers, torch_threads

AfterEpoch = Callable[[float, Callable[[np.ndarray], np.ndarray]], None]
"""Takes the share of the training that is done, and a function that scores rows."""

_MAX_FILTERS = 128
_WARM_UP = 0.15
_MIN_STEPS = 10
_WEIGHT_DECAY = 0.05
_SMOOTHING = 0.05


@dataclass(frozen=True)
class Trained:
    network: ConvolutionalNetwork
    epochs: float


def train_network(
    train: Rows,
    params: Params,
    run: Run,
    seed: int,
    *,
    device: str,
    may_turn: bool,
    after_epoch: AfterEpoch | None = None,
) -> Trained:
    """Short of time, it runs the whole schedule in fewer steps: a network left at a high rate is poor."""
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    rng = np.random.default_rng(seed)
    layers = Layers(_untrained(train, params, rng), device)
    optimiser = _AdamW(layers)
    per_epoch = max(len(train) // (64 if len(train) > 2000 else 32 if len(train) > 400 else 16), 1)
    steps = max(round(params["epochs"] * per_epoch), 1)
    started, seconds, step, progress = time.monotonic(), max(run.seconds_left, 1e-3), 0, 0.0
    with torch_threads(run.threads):
        for step, batch in enumerate(_batches(len(train), per_epoch, rng), 1):
            pictures = layers.standardised(train.features.take(train.indices[batch]))
            signal = layers.body(_jittered(pictures, params, may_turn, rng), training=True)
            kept = (rng.random(signal.shape, np.float32) >= params["dropout"]) / (1 - params["dropout"])
            scores = layers.head(signal * torch.tensor(kept, dtype=torch.float32, device=device))
            labels = torch.tensor(train.y[batch], dtype=torch.int64, device=device)
            loss = functional.cross_entropy(scores, labels, label_smoothing=_SMOOTHING)
            if not math.isfinite(loss.item()):
                raise FloatingPointError(f"the network diverged in epoch {math.ceil(step / per_epoch)}")
            share = min((progress + 1 / steps) / _WARM_UP, (1 - progress) / (1 - _WARM_UP), 1)
            optimiser.step(loss, share * params["learning_rate"])
            by_the_clock = min((time.monotonic() - started) / seconds, step / _MIN_STEPS)
            progress = min(max(step / steps, by_the_clock), 1)
            if after_epoch and (step % per_epoch == 0 or progress == 1):
                after_epoch(progress, layers.scores)
            if progress == 1:
                break
    return Trained(layers.as_network(), step / per_epoch)


def _batches(rows: int, per_epoch: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from np.array_split(rng.permutation(rows), per_epoch)


def _untrained(train: Rows, params: Params, rng: np.random.Generator) -> ConvolutionalNetwork:
    sample = train.at_most(1000).values
    depth, kernel, stride = params["depth"], params["kernel_size"], params["stride"]
    padding = padding_of(params)
    cells = math.prod(
        side_after(side, depth, kernel, stride=stride, padding=padding) for side in sample.shape[2:]
    )
    if not cells:
        raise ValueError(f"a kernel of {kernel} leaves nothing of {sample.shape[3]} × {sample.shape[2]}")
    most = max(_MAX_FILTERS, params["filters"])
    widths = [sample.shape[1], *(min(params["filters"] * 2**block, most) for block in range(depth))]

    def drawn(*shape: int) -> np.ndarray:
        return rng.uniform(-1, 1, shape) / math.sqrt(math.prod(shape[1:]))

    spread = sample.std(axis=(0, 2, 3), dtype=np.float64)
    return ConvolutionalNetwork(
        mean=sample.mean(axis=(0, 2, 3), dtype=np.float64),
        spread=np.where(spread > 1e-6, spread, 1),
        kernels=[drawn(widths[block + 1], widths[block], kernel, kernel) for block in range(depth)],
        norms=[np.outer([1, 0, 0, 1], np.ones(width)) for width in widths[1:]],
        head_weights=drawn(train.shape.classes, widths[-1] * (cells if params["head"] == "flatten" else 1)),
        head_biases=np.zeros(train.shape.classes),
        stride=stride,
        padding=padding,
        head=params["head"],
    )


def _jittered(
    pictures: torch.Tensor, params: Params, may_turn: bool, rng: np.random.Generator
) -> torch.Tensor:
    """Each picture shifted, stretched and turned by up to `jitter` of its size, and perhaps mirrored."""
    moves = rng.uniform(-1, 1, (len(pictures), 2, 3)) * params["jitter"]
    # The grid spans −1 to 1. A spectrogram moves mostly along time, since pitch tells sounds apart.
    maps = np.eye(2, 3) + moves * ([[1.5, 2, 2], [2, 1.5, 2]] if may_turn else [[2, 0, 2], [0, 0.5, 0.7]])
    if params.get("mirror"):
        maps[:, :, 0] *= rng.choice([-1, 1], (len(pictures), 1))
    as_tensor = torch.tensor(maps, dtype=torch.float32, device=pictures.device)
    grid = functional.affine_grid(as_tensor, list(pictures.shape), align_corners=False)
    return functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)


class _AdamW:
    """On PyTorch's function, since its optimiser classes spend over a second importing the compiler."""

    def __init__(self, layers: Layers) -> None:
        gains_and_biases = [each for norm in layers.norms for each in norm[:2]]
        weights = [*layers.kernels, *gains_and_biases, layers.head_weights, layers.head_biases]
        self._weights = [each.requires_grad_() for each in weights]
        self._means, self._squares = ([torch.zeros_like(each) for each in weights] for _ in range(2))
        self._steps = [torch.zeros((), device=layers.device) for _ in weights]

    def step(self, loss: torch.Tensor, rate: float) -> None:
        loss.backward()
        slopes = [each.grad for each in self._weights if each.grad is not None]
        with torch.no_grad():
            adamw(
                *(self._weights, slopes, self._means, self._squares, [], self._steps),
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.99,
                lr=rate,
                weight_decay=_WEIGHT_DECAY,
                eps=1e-8,
                maximize=False,
            )
        for each in self._weights:
            each.grad = None
