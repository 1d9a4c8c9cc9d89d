"""Train a convolutional network by AdamW, with one rise and fall of the learning rate."""

import math
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import torch
from torch.nn import functional
from torch.optim import AdamW
from torch.optim.lr_scheduler import OneCycleLR

from ...algorithms.learning.convolution import side_after
from ..contender import Run
from ..predictors.cnn import ConvolutionalNetwork, padding_of
from ..predictors.cnn_network import Layers
from ..pretrained.networks import device_for, torch_threads
from ..space import Params
from ..supervised.data.rows import Rows

AfterEpoch = Callable[[float, Callable[[np.ndarray], np.ndarray]], None]
"""Takes the share of the training that is done, and a function that scores rows."""

_MAX_FILTERS = 128
_WARM_UP = 0.15
"""The share of the steps in which the learning rate rises."""
_BETAS = (0.9, 0.99)
_WEIGHT_DECAY = 0.05
_SMOOTHING = 0.05
_ROWS_TO_STANDARDISE_BY = 1000
_LEAST_SPREAD = 1e-6
_ROWS_FOR_MEDIUM_BATCHES = 400
_ROWS_FOR_LARGE_BATCHES = 2000
_IMAGE_MOVES = [[1.5, 2, 2], [2, 1.5, 2]]
"""How far a jitter of 1 moves each entry of an affine map, on a grid that spans −1 to 1."""
_SPECTROGRAM_MOVES = [[2, 0, 2], [0, 0.5, 0.7]]
"""A spectrogram moves mostly along time, since pitch tells sounds apart."""


def train_network(
    train: Rows,
    params: Params,
    run: Run,
    seed: int,
    *,
    device: str,
    may_turn: bool,
    after_epoch: AfterEpoch | None = None,
) -> ConvolutionalNetwork:
    """Raises `OutOfTime` rather than train for fewer steps."""
    device = device_for(device)
    rng = np.random.default_rng(seed)
    layers = Layers(_untrained(train, params, rng), device)
    per_epoch = max(len(train) // _batch_size(len(train)), 1)
    steps = max(round(params["epochs"] * per_epoch), 1)
    rate = params["learning_rate"]
    optimiser = AdamW(layers.trainable(), betas=_BETAS, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = OneCycleLR(
        optimiser, rate, steps, pct_start=_WARM_UP, anneal_strategy="linear", cycle_momentum=False
    )
    with torch_threads(run.threads):
        for step, batch in enumerate(islice(batches(len(train), per_epoch, rng), steps), 1):
            run.check_time()
            pictures = layers.standardised(train.features.take(train.indices[batch]))
            signal = layers.body(jittered(pictures, params, may_turn, rng), training=True)
            scores = layers.head(_dropped_out(signal, params["dropout"], rng))
            labels = torch.tensor(train.y[batch], dtype=torch.int64, device=device)
            loss = functional.cross_entropy(scores, labels, label_smoothing=_SMOOTHING)
            if not math.isfinite(loss.item()):
                raise FloatingPointError(f"the network diverged in epoch {math.ceil(step / per_epoch)}")
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            if after_epoch and (step % per_epoch == 0 or step == steps):
                after_epoch(step / steps, layers.scores)
    return layers.as_network()


def _batch_size(rows: int) -> int:
    if rows > _ROWS_FOR_LARGE_BATCHES:
        return 64
    if rows > _ROWS_FOR_MEDIUM_BATCHES:
        return 32
    return 16


def _dropped_out(signal: torch.Tensor, dropout: float, rng: np.random.Generator) -> torch.Tensor:
    factors = (rng.random(signal.shape, np.float32) >= dropout) / (1 - dropout)
    return signal * torch.tensor(factors, dtype=torch.float32, device=signal.device)


def batches(rows: int, per_epoch: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Batches of row numbers without end, shuffled anew for each epoch."""
    while True:
        yield from np.array_split(rng.permutation(rows), per_epoch)


def _untrained(train: Rows, params: Params, rng: np.random.Generator) -> ConvolutionalNetwork:
    sample = train.at_most(_ROWS_TO_STANDARDISE_BY).values
    depth = params["depth"]
    kernel = params["kernel_size"]
    stride = params["stride"]
    padding = padding_of(params)
    last_sides = [
        side_after(side, depth, kernel, stride=stride, padding=padding) for side in sample.shape[2:]
    ]
    cells = math.prod(last_sides)
    if not cells:
        raise ValueError(f"a kernel of {kernel} leaves nothing of {sample.shape[3]} × {sample.shape[2]}")
    max_filters = max(_MAX_FILTERS, params["filters"])
    filters = [min(params["filters"] * 2**block, max_filters) for block in range(depth)]
    widths = [sample.shape[1], *filters]
    head_width = widths[-1]
    if params["head"] == "flatten":
        head_width *= cells

    def drawn(*shape: int) -> np.ndarray:
        return rng.uniform(-1, 1, shape) / math.sqrt(math.prod(shape[1:]))

    spread = sample.std(axis=(0, 2, 3), dtype=np.float64)
    return ConvolutionalNetwork(
        mean=sample.mean(axis=(0, 2, 3), dtype=np.float64),
        spread=np.where(spread > _LEAST_SPREAD, spread, 1),
        kernels=[drawn(widths[block + 1], widths[block], kernel, kernel) for block in range(depth)],
        norms=[np.outer([1, 0, 0, 1], np.ones(width)) for width in filters],
        head_weights=drawn(train.shape.classes, head_width),
        head_biases=np.zeros(train.shape.classes),
        stride=stride,
        padding=padding,
        head=params["head"],
    )


def jittered(
    pictures: torch.Tensor, params: Params, may_turn: bool, rng: np.random.Generator
) -> torch.Tensor:
    """Each picture shifted, stretched and turned by up to `jitter` of its size, and perhaps mirrored."""
    moves = rng.uniform(-1, 1, (len(pictures), 2, 3)) * params["jitter"]
    reach = _IMAGE_MOVES if may_turn else _SPECTROGRAM_MOVES
    maps = np.eye(2, 3) + moves * reach
    if params.get("mirror"):
        maps[:, :, 0] *= rng.choice([-1, 1], (len(pictures), 1))
    as_tensor = torch.tensor(maps, dtype=torch.float32, device=pictures.device)
    grid = functional.affine_grid(as_tensor, list(pictures.shape), align_corners=False)
    return functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)
