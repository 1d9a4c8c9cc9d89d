"""A convolutional network's plain arrays as PyTorch tensors, and the way through them."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from ...algorithms.learning.convolution import POOL

_PIXELS_A_BATCH = 100_000


class Layers:
    """Of a `ConvolutionalNetwork`."""

    def __init__(self, network: Any, device: str) -> None:
        def tensor(array: np.ndarray) -> torch.Tensor:
            return torch.tensor(array, dtype=torch.float32, device=device)

        self._network, self.device = network, device
        self._mean, self._spread = (tensor(each)[:, None, None] for each in (network.mean, network.spread))
        # With the channels last, a CPU convolves and pools several times faster.
        self.kernels = [tensor(each).to(memory_format=torch.channels_last) for each in network.kernels]
        self.norms = [[tensor(row) for row in each] for each in network.norms]
        self.head_weights, self.head_biases = tensor(network.head_weights), tensor(network.head_biases)

    def trainable(self) -> list[torch.Tensor]:
        gains_and_biases = [each for norm in self.norms for each in norm[:2]]
        weights = [*self.kernels, *gains_and_biases, self.head_weights, self.head_biases]
        return [each.requires_grad_() for each in weights]

    def as_network(self) -> Any:
        def array(tensor: torch.Tensor) -> np.ndarray:
            return tensor.detach().cpu().numpy().copy()

        return replace(
            self._network,
            kernels=[array(each) for each in self.kernels],
            norms=[array(torch.stack(each)) for each in self.norms],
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
            signal = functional.conv2d(signal, kernel, None, 1 if block else network.stride, network.padding)
            # Pooling first leaves a quarter of the numbers for the rest of the block.
            signal = functional.max_pool2d(signal, POOL)
            signal = functional.batch_norm(signal, mean, variance, gain, bias, training, momentum=0.2).relu_()
        if network.head == "flatten":
            return signal.flatten(1)
        return signal.amax((2, 3)) if network.head == "max" else signal.mean((2, 3))

    def head(self, signal: torch.Tensor) -> torch.Tensor:
        return functional.linear(signal, self.head_weights, self.head_biases)

    def scores(self, values: np.ndarray) -> np.ndarray:
        size = max(_PIXELS_A_BATCH // values[0, 0].size, 1)
        with torch.no_grad():
            batches = (self.standardised(values[at : at + size]) for at in range(0, len(values), size))
            return torch.cat([self.head(self.body(batch)) for batch in batches]).cpu().numpy()

    def saliency(self, values: np.ndarray) -> np.ndarray:
        signal = self.standardised(values).requires_grad_()
        scores = self.head(self.body(signal))
        (slopes,) = torch.autograd.grad((scores.amax(1) - scores.mean(1)).sum(), signal)
        return slopes.abs().amax(1).cpu().numpy()
