"""A pretrained network whose last blocks were trained further, and a linear layer on top."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..pretrained.backbone import Backbone
from ..pretrained.images import ImageEmbedder
from .base import Predictor
from .dense import in_batches

_IMAGES_A_BATCH = 16


@dataclass(frozen=True)
class FineTuned(Predictor):
    """Takes what `ImageEmbedder.pictures` gives."""

    kind = "fine_tuned"
    files: dict[str, np.ndarray]
    weights: np.ndarray
    biases: np.ndarray

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        network = self._network  # Before the import: this says what to install if PyTorch is missing.
        import torch

        from ..pretrained.networks import torch_threads

        def vectors(pictures: np.ndarray) -> np.ndarray:
            return network.last_layer(torch.tensor(pictures)).numpy()

        with torch_threads(threads), torch.inference_mode():
            return in_batches(vectors, values, _IMAGES_A_BATCH) @ self.weights + self.biases

    @cached_property
    def _network(self) -> Any:
        ImageEmbedder.require_libraries()
        from ..pretrained.image_network import ImageNetwork
        from ..pretrained.networks import precision_on

        return ImageNetwork(Backbone("", "", self.files), "cpu", precision_on("cpu"))
