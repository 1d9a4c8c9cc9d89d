"""A backbone of images, from pixels to pooled vectors."""

import inspect
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from . import networks
from .backbone import CONFIG, WEIGHTS, Backbone
from .networks import PREPROCESSOR

_IMAGENET_MEAN = [0.485, 0.456, 0.406]
_IMAGENET_DEVIATION = [0.229, 0.224, 0.225]


class ImageNetwork:
    """A backbone as a PyTorch module. Pictures are items by channels by height by width, from 0 to 255."""

    def __init__(self, backbone: Backbone, device: str, dtype: torch.dtype) -> None:
        config = networks.config_of(backbone)
        config = getattr(config, "vision_config", config)
        module = networks.build(config, networks.weights_in(backbone.files[WEIGHTS]), dtype)
        if module.main_input_name != "pixel_values":
            raise ValueError("it takes no pixels")
        self.module = module.to(device, memory_format=torch.channels_last)
        self._backbone = backbone
        self._device = device
        self._dtype = dtype
        self._options: dict[str, bool] = {}
        if "interpolate_pos_encoding" in inspect.signature(module.forward).parameters:
            self._options["interpolate_pos_encoding"] = True
        timm = backbone.settings(CONFIG).get("pretrained_cfg", {})
        preprocessor = backbone.settings(PREPROCESSOR)
        mean = preprocessor.get("image_mean") or timm.get("mean") or _IMAGENET_MEAN
        deviation = preprocessor.get("image_std") or timm.get("std") or _IMAGENET_DEVIATION
        self._mean = 255 * torch.tensor(mean, device=device)[:, None, None]
        self._deviation = 255 * torch.tensor(deviation, device=device)[:, None, None]

    def pooled(self, pictures: torch.Tensor) -> dict[str, torch.Tensor]:
        """A transformer's first token sums the image up, so it stands beside the mean of the others."""
        states = self._hidden_states(pictures)
        is_transformer = states[-1].ndim == 3
        vectors = {}
        for layer, tokens in networks.tokens_by_layer(states).items():
            if is_transformer:
                first = tokens[:, 0]
                tokens = tokens[:, 1:]
                vectors[f"{layer}_mean"] = torch.hstack([first, tokens.mean(dim=1)])
            else:
                vectors[f"{layer}_mean"] = tokens.mean(dim=1)
            vectors[f"{layer}_max"] = tokens.amax(dim=1)
        return vectors

    def last_layer(self, pictures: torch.Tensor) -> torch.Tensor:
        pooled = self.pooled(pictures)
        return torch.hstack([pooled["last_mean"], pooled["last_max"]])

    def files(self) -> dict[str, np.ndarray]:
        """The module's present files. transformers writes them, so that its later releases can read them."""
        saved = Backbone("", "", dict(self._backbone.files))
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, networks.quietly():
            self.module.save_pretrained(folder)
            saved.keep(CONFIG, Path(folder, CONFIG).read_bytes())
            saved.keep(WEIGHTS, networks.rounded_weights(Path(folder, WEIGHTS)))
        return saved.files

    def _hidden_states(self, pictures: torch.Tensor) -> Any:
        pixels = (pictures.to(self._device) - self._mean) / self._deviation
        pixels = pixels.to(self._dtype).contiguous(memory_format=torch.channels_last)
        return self.module(pixel_values=pixels, output_hidden_states=True, **self._options).hidden_states
