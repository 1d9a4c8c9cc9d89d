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
_WEIGHT_DECAY = 0.05
_SMOOTHING = 0.05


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
    per_epoch = max(len(train) // (64 if len(train) > 2000 else 32 if len(train) > 400 else 16), 1)
    steps, rate = max(round(params["epochs"] * per_epoch), 1), params["learning_rate"]
    optimiser = AdamW(layers.trainable(), betas=(0.9, 0.99), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = OneCycleLR(
        optimiser, rate, steps, pct_start=_WARM_UP, anneal_strategy="linear", cycle_momentum=False
    )
    with torch_threads(run.threads):
        for step, batch in enumerate(islice(batches(len(train), per_epoch, rng), steps), 1):
            run.check_time()
            pictures = layers.standardised(train.features.take(train.indices[batch]))
            signal = layers.body(jittered(pictures, params, may_turn, rng), training=True)
            kept = (rng.random(signal.shape, np.float32) >= params["dropout"]) / (1 - params["dropout"])
            scores = layers.head(signal * torch.tensor(kept, dtype=torch.float32, device=device))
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


def batches(rows: int, per_epoch: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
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


def jittered(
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
