"""What the winner looks at in an image, and the images that it got most wrong."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_filter

from ...findings import Heatmap, Listing
from ...media.model import Batch
from ...media_files.pixels import to_grey
from ...predictors.cnn import ConvolutionalNetwork
from ...supervised.data.target import Target
from ...supervised.fitted.model import SupervisedModel

_MAX_CLASSES_SHOWN = 12
_MIN_IMAGES = 5
_MAX_IMAGES = 24
_PIXELS_A_CLASS = 25_000
_PATCHES = 7
"""Along each side of an image."""
_BACKGROUND_IMAGES = 200
_BLUR_PIXELS = 0.7
"""Pooling leaves a chequered pattern in the slopes, so the maps are blurred."""
_MIN_PROBABILITY = 1e-12


def mistaken_images(mistakes: Listing, pixels: np.ndarray) -> Iterator[Heatmap]:
    for (name, actual, predicted, *_), image in zip(mistakes.rows, pixels, strict=True):
        grey = image[0] if len(image) == 1 else to_grey(image.transpose(1, 2, 0))
        yield Heatmap(
            title=f"{actual} taken for {predicted}",
            note=name,
            section=mistakes.section,
            raw_rows=True,
            kind="picture",
            values=grey.tolist(),
        )


def saliency_maps(model: SupervisedModel, pixels: np.ndarray, target: Target) -> Iterator[Heatmap]:
    """A map for each common class. It is the mean over several images, so that it shows none of them."""
    predictors = (member.predictors[0] for member in model.members)
    network = next(
        (predictor for predictor in predictors if isinstance(predictor, ConvolutionalNetwork)), None
    )
    if not network and any("encoder" in member.params for member in model.members):
        return  # Covering each patch would take thousands of passes through the encoder.
    counts = np.bincount(target.y)
    images_a_class = _MIN_IMAGES
    if network:
        images_a_class = int(np.clip(_PIXELS_A_CLASS // pixels[0, 0].size, _MIN_IMAGES, _MAX_IMAGES))
    shown = np.sort(np.argsort(-counts, kind="stable")[:_MAX_CLASSES_SHOWN])
    step = math.ceil(len(pixels) / _BACKGROUND_IMAGES)
    background = pixels[::step].mean(axis=0).astype(pixels.dtype)
    for code in shown[counts[shown] >= _MIN_IMAGES]:
        rows = np.flatnonzero(target.y == code)
        images = pixels[np.random.default_rng(0).permutation(rows)[:images_a_class]]
        if network:
            method = "Slope of the score"
            heat = network.saliency(images).mean(axis=0)
        else:
            method = "Effect of covering"
            heat = _occlusion(model, images, code, background)
        heat = gaussian_filter(heat, _BLUR_PIXELS)
        yield Heatmap(
            title=f"Saliency for {target.classes[code]}",
            note=f"{method}, over {len(images)} images.",
            section="Where the model looks",
            kind="picture",
            values=(heat.astype(np.float64) / (heat.max() or 1)).round(2).tolist(),
        )


def _occlusion(model: SupervisedModel, images: np.ndarray, label: int, background: np.ndarray) -> np.ndarray:
    """How far the class's log odds move as each patch in turn is covered (Zeiler and Fergus, 2014)."""
    down, across = (np.arange(side) * _PATCHES // side for side in images.shape[2:])
    patch = down[:, None] * _PATCHES + across
    # No pixel is in patch -1, so the first mask covers nothing.
    masks = patch == np.arange(-1, _PATCHES**2)[:, None, None]
    covered = np.where(masks[:, None, None], background, images).reshape(-1, *images.shape[1:])
    probabilities = model.outputs(Batch(covered))[:, label]
    probabilities = np.clip(probabilities, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY).reshape(len(masks), -1)
    log_odds = np.log(probabilities / (1 - probabilities))
    return np.abs(log_odds[1:] - log_odds[0]).mean(axis=1)[patch]
