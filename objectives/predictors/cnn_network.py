"""A convolutional network's plain arrays as PyTorch tensors, and its forward pass."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from ...algorithms.learning.convolution import POOL

_PIXELS_A_BATCH = 100_000
_NORM_MOMENTUM = 0.2


class Layers:
    """The layers of a `ConvolutionalNetwork` on one device, to train or to predict with."""

    def __init__(self, network: Any, device: str) -> None:
        def tensor(array: np.ndarray) -> torch.Tensor:
            return torch.tensor(array, dtype=torch.float32, device=device)

        self._network = network
        self.device = device
        self._mean = tensor(network.mean)[:, None, None]
        self._spread = tensor(network.spread)[:, None, None]
        # With the channels last, a CPU convolves and pools several times faster.
        self.kernels = [tensor(kernel).to(memory_format=torch.channels_last) for kernel in network.kernels]
        self.norms = [[tensor(row) for row in norm] for norm in network.norms]
        self.head_weights = tensor(network.head_weights)
        self.head_biases = tensor(network.head_biases)

    def trainable(self) -> list[torch.Tensor]:
        gains_and_biases = [row for norm in self.norms for row in norm[:2]]
        weights = [*self.kernels, *gains_and_biases, self.head_weights, self.head_biases]
        return [weight.requires_grad_() for weight in weights]

    def as_network(self) -> Any:
        """A `ConvolutionalNetwork` with a copy of the present weights."""

        def array(tensor: torch.Tensor) -> np.ndarray:
            return tensor.detach().cpu().numpy().copy()

        return replace(
            self._network,
            kernels=[array(kernel) for kernel in self.kernels],
            norms=[array(torch.stack(norm)) for norm in self.norms],
            head_weights=array(self.head_weights),
            head_biases=array(self.head_biases),
        )

    def standardised(self, values: np.ndarray) -> torch.Tensor:
        return (torch.tensor(values, device=self.device).float() - self._mean) / self._spread

    def body(self, signal: torch.Tensor, *, training: bool = False) -> torch.Tensor:
        network = self._network
        signal = signal.to(memory_format=torch.channels_last)
        for block, (kernel, norm) in enumerate(zip(self.kernels, self.norms, strict=True)):
            gain, bias, mean, variance = norm
            stride = network.stride if block == 0 else 1
            signal = functional.conv2d(signal, kernel, None, stride, network.padding)
            # Pooling first leaves a quarter of the numbers for the rest of the block.
            signal = functional.max_pool2d(signal, POOL)
            signal = functional.batch_norm(signal, mean, variance, gain, bias, training, _NORM_MOMENTUM)
            signal = signal.relu_()
        if network.head == "flatten":
            return signal.flatten(1)
        if network.head == "max":
            return signal.amax((2, 3))
        return signal.mean((2, 3))

    def head(self, signal: torch.Tensor) -> torch.Tensor:
        return functional.linear(signal, self.head_weights, self.head_biases)

    def scores(self, values: np.ndarray) -> np.ndarray:
        size = max(_PIXELS_A_BATCH // values[0, 0].size, 1)
        with torch.no_grad():
            starts = range(0, len(values), size)
            batches = (self.standardised(values[start : start + size]) for start in starts)
            return torch.cat([self.head(self.body(batch)) for batch in batches]).cpu().numpy()

    def saliency(self, values: np.ndarray) -> np.ndarray:
        signal = self.standardised(values).requires_grad_()
        scores = self.head(self.body(signal))
        leads = scores.amax(1) - scores.mean(1)
        (slopes,) = torch.autograd.grad(leads.sum(), signal)
        return slopes.abs().amax(1).cpu().numpy()
