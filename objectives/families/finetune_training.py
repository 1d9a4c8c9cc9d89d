"""Fit a linear layer on the frozen network, then train both (Kumar et al., 2022).

A random layer on top would distort the pretrained features before it had learnt to use them.
"""

import math
from itertools import islice

import numpy as np
import torch
from torch.nn import functional
from torch.optim import AdamW
from torch.optim.lr_scheduler import OneCycleLR

from ..contender import Run
from ..predictors.fine_tuned import FineTuned
from ..pretrained.backbone import Backbone
from ..pretrained.image_network import ImageNetwork
from ..pretrained.networks import device_for, precision_on, torch_threads
from ..space import Params
from ..supervised.data.rows import Rows
from .cnn_training import batches, jittered

_IMAGES_A_BATCH = 16
_IMAGES_FOR_THE_HEAD = 2000
_HEAD_STEPS = 30
_HEAD_RATE = 1e-3
_HEAD_RATE_WHILE_TUNING = _HEAD_RATE / 3
_SMOOTHING = 0.1
_MAX_GRADIENT = 1.0
_SHARE_OF_MEAN_DEVIATION = 0.1
"""Added to each feature's deviation: a feature that hardly varies now may once the network has moved."""
_LEAST_DEVIATION = 1e-6


def fine_tune(backbone: Backbone, train: Rows, params: Params, run: Run, seed: int, device: str) -> FineTuned:
    """Raises `OutOfTime` rather than train for fewer steps."""
    device = device_for(device)
    rng = np.random.default_rng(seed)
    network = ImageNetwork(backbone, device, torch.float32)
    device_type = device.partition(":")[0]
    has_bfloat16 = precision_on(device) != torch.float32

    def vectors_of(rows: np.ndarray, *, are_jittered: bool) -> torch.Tensor:
        run.check_time()
        pictures = torch.tensor(train.features.take(rows), device=device).float()
        if are_jittered:
            pictures = jittered(pictures, params, may_turn=True, rng=rng)
        with torch.autocast(device_type, torch.bfloat16, enabled=has_bfloat16):
            return network.last_layer(pictures)

    with torch_threads(run.threads):
        sample = train.at_most(_IMAGES_FOR_THE_HEAD)
        parts = np.array_split(sample.indices, math.ceil(len(sample) / _IMAGES_A_BATCH))
        frozen = torch.vstack([vectors_of(rows, are_jittered=False) for rows in parts])
        head = _Head(frozen, sample.y, train.shape.classes)

        weights = list(network.module.parameters())
        trained_count = math.ceil(params["trained_share"] * len(weights))
        trained = [weight.requires_grad_() for weight in weights[-trained_count:]]
        per_epoch = max(len(train) // _IMAGES_A_BATCH, 1)
        steps = params["epochs"] * per_epoch
        optimiser = AdamW([{"params": trained}, {"params": head.trainable}], fused=True)
        rates = [params["learning_rate"], _HEAD_RATE_WHILE_TUNING]
        schedule = OneCycleLR(optimiser, rates, steps + 1, anneal_strategy="linear", cycle_momentum=False)
        for batch in islice(batches(len(train), per_epoch, rng), steps):
            vectors = vectors_of(train.indices[batch], are_jittered=True)
            loss = head.loss(vectors, train.y[batch])
            if not math.isfinite(loss.item()):
                raise FloatingPointError("the network diverged")
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(trained, _MAX_GRADIENT)
            optimiser.step()
            schedule.step()
    return FineTuned(network.files(), *head.on_raw_vectors())


class _Head:
    """A linear layer on standardised vectors, fitted to the frozen ones."""

    def __init__(self, frozen: torch.Tensor, y: np.ndarray, classes: int) -> None:
        self._mean = frozen.mean(dim=0)
        deviation = frozen.std(dim=0, correction=0)
        self._deviation = deviation + _SHARE_OF_MEAN_DEVIATION * deviation.mean() + _LEAST_DEVIATION
        self._weights = torch.zeros((frozen.shape[1], classes), device=frozen.device, requires_grad=True)
        self._biases = torch.zeros(classes, device=frozen.device, requires_grad=True)
        self.trainable = [self._weights, self._biases]
        optimiser = AdamW(self.trainable, _HEAD_RATE)
        for _ in range(_HEAD_STEPS):
            optimiser.zero_grad()
            self.loss(frozen, y).backward()
            optimiser.step()

    def loss(self, vectors: torch.Tensor, y: np.ndarray) -> torch.Tensor:
        scores = (vectors - self._mean) / self._deviation @ self._weights + self._biases
        labels = torch.tensor(y, dtype=torch.int64, device=vectors.device)
        return functional.cross_entropy(scores, labels, label_smoothing=_SMOOTHING)

    @torch.no_grad()
    def on_raw_vectors(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights and biases of the same layer, for vectors that are not standardised."""
        weights = self._weights / self._deviation[:, None]
        biases = self._biases - self._mean @ weights
        return weights.cpu().numpy(), biases.cpu().numpy()
