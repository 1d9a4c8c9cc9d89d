"""Backbones of images and sound as PyTorch modules, built by transformers from their files alone."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

from ..errors import InputError
from ..preparation import Preparation
from .backbone import CONFIG, WEIGHTS, Backbone

PREPROCESSOR = "preprocessor_config.json"
_MIDDLE = 0.75
"""The middle layer's depth. The last ones suit the backbone's own task; earlier ones often carry further."""
_UNUSED = re.compile(r"(^|\.)(decoder|text_model|classifier|lm_head|proj_out|pooler|masked_spec_embed)(\.|$)")
_MAY_FETCH_CODE = re.compile(
    r"^_|auto_map|implementation|quantization|kernel(s|_config)$|backbone|pretrained$"
)
"""The keys of a configuration by which transformers would load something else."""


def fetch(backbone: Backbone, preparation: Preparation) -> None:
    """Fill `backbone.files`."""
    backbone.keep(CONFIG, backbone.required_file(CONFIG, preparation).read_bytes())
    is_timm = "pretrained_cfg" in backbone.settings(CONFIG)  # Its configuration says how to prepare images.
    if not is_timm:
        preprocessor = backbone.file(PREPROCESSOR, preparation)
        if preprocessor:
            backbone.keep(PREPROCESSOR, preprocessor.read_bytes())
    backbone.keep(WEIGHTS, rounded_weights(backbone.required_file(WEIGHTS, preparation)))


def rounded_weights(file: Path) -> bytes:
    """The weights without heads, in the 16 bits that they mostly run in. That halves a model's file."""
    import safetensors.torch

    weights = {
        name: _rounded(weight)
        for name, weight in safetensors.torch.load_file(file).items()
        if not _UNUSED.search(name)
    }
    return safetensors.torch.save(weights)


def _rounded(weight: torch.Tensor) -> torch.Tensor:
    return weight.bfloat16() if weight.is_floating_point() else weight


def weights_in(content: Any) -> dict[str, torch.Tensor]:
    import safetensors.torch

    return safetensors.torch.load(content.tobytes())


def config_of(backbone: Backbone) -> Any:
    """The backbone's configuration, as transformers takes it."""
    import transformers

    settings = _harmless(backbone.settings(CONFIG))
    default_kind = "timm_wrapper" if "pretrained_cfg" in settings else None
    kind = settings.pop("model_type", default_kind)
    if kind == "timm_wrapper" and not find_spec("timm"):
        raise InputError(f"The backbone {backbone.name} needs timm. Run: pip install timm")
    if kind not in transformers.CONFIG_MAPPING:
        raise ValueError(f"transformers knows no model of the type {kind!r}, and its own code is not run")
    return transformers.CONFIG_MAPPING[kind].from_dict(settings)


def _harmless(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings without the keys, at any depth, by which transformers would load something else."""
    kept = {}
    for key, value in settings.items():
        if not _MAY_FETCH_CODE.search(key):
            kept[key] = _harmless(value) if isinstance(value, dict) else value
    return kept


def device_for(asked: str) -> str:
    if asked != "auto":
        return asked
    return "cuda" if has_gpu() else "cpu"


def has_gpu(device: str = "cuda") -> bool:
    """Whether PyTorch can use this CUDA device, such as `cuda:1`."""
    number = int(device.partition(":")[2] or 0)
    # The count alone includes GPUs that cannot be started, as under a driver that is too old.
    return torch.cuda.is_available() and number < torch.cuda.device_count()


def precision_on(device: str) -> torch.dtype:
    """16 bits where the hardware has them, which is two to three times as fast."""
    if device != "cpu":
        has_bfloat16 = torch.cuda.is_bf16_supported()
    else:
        features = torch.cpu.get_capabilities()
        has_bfloat16 = features.get("avx512_bf16") or features.get("amx_bf16")
    return torch.bfloat16 if has_bfloat16 else torch.float32


def build(config: Any, weights: dict[str, torch.Tensor], dtype: torch.dtype, kind: Any = None) -> Any:
    """The network without any head, ready to predict. `kind` is its class, where not the usual one."""
    import transformers

    kind = kind or transformers.MODEL_MAPPING[type(config)]
    with quietly():
        network, report = kind.from_pretrained(
            None, config=config, state_dict=weights, dtype=dtype, output_loading_info=True
        )
    missing = sorted(name for name in report["missing_keys"] if not _UNUSED.search(name))
    if missing:
        raise ValueError(f"its weights lack {missing[0]}")
    return network.eval().requires_grad_(False)


def tokens_by_layer(hidden_states: Any) -> dict[str, torch.Tensor]:
    """For the middle and the last layer: items by places by features."""
    middle = hidden_states[int(_MIDDLE * (len(hidden_states) - 1))]
    return {"middle": as_tokens(middle), "last": as_tokens(hidden_states[-1])}


def as_tokens(state: torch.Tensor) -> torch.Tensor:
    if state.ndim == 4:  # A convolution's features by height by width.
        return state.float().flatten(2).transpose(1, 2)
    # A few of a transformer's tokens are far longer than the rest, and would decide any pooling.
    return functional.layer_norm(state.float(), state.shape[-1:])


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def quietly() -> Iterator[None]:
    """transformers would draw a bar, and list the weights of each head that is left out."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    had_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
