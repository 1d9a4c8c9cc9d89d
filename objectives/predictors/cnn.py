"""A convolutional network. PyTorch loads at the first prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import require_extra
from .base import Predictor
from .cnn_weights import Weights


@dataclass(frozen=True)
class ConvolutionalNetwork(Weights, Predictor):
    """Takes rows by channels by height by width."""

    kind = "cnn"

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        require_extra("torch", "images")
        from .cnn_network import Layers, torch_threads

        with torch_threads(threads):
            return Layers(self, "cpu").scores(values)

    def saliency(self, values: np.ndarray) -> np.ndarray:
        """How steeply the likeliest class's lead changes with each pixel (Simonyan et al., 2014)."""
        from .cnn_network import Layers

        return Layers(self, "cpu").saliency(values)
