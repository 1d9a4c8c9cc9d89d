"""A convolutional network as plain arrays. PyTorch loads at the first prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import require_extra
from .base import Predictor


def padding_of(params: dict[str, Any]) -> int:
    """The pixels that a convolution with these settings adds on each side."""
    if params["padding"] == "same":
        return (params["kernel_size"] - 1) // 2
    return 0


@dataclass(frozen=True)
class ConvolutionalNetwork(Predictor):
    """Takes rows by channels by height by width. Each block convolves, pools, normalises and rectifies."""

    kind = "cnn"
    mean: np.ndarray
    spread: np.ndarray
    kernels: list[np.ndarray]
    norms: list[np.ndarray]
    """For each block: gain, bias, mean and variance by filter."""
    head_weights: np.ndarray
    head_biases: np.ndarray
    stride: int
    padding: int
    head: str

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        require_extra("torch", "images")
        from ..pretrained.networks import torch_threads
        from .cnn_network import Layers

        with torch_threads(threads):
            return Layers(self, "cpu").scores(values)

    def saliency(self, values: np.ndarray) -> np.ndarray:
        """How steeply the likeliest class's lead changes with each pixel (Simonyan et al., 2014)."""
        from .cnn_network import Layers

        return Layers(self, "cpu").saliency(values)
