"""A convolutional network as plain arrays, which need no PyTorch."""

from dataclasses import dataclass
from typing import Any

import numpy as np


def padding_of(params: dict[str, Any]) -> int:
    return (params["kernel_size"] - 1) // 2 if params["padding"] == "same" else 0


@dataclass(frozen=True)
class Weights:
    """Each block convolves, pools, normalises and rectifies."""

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
