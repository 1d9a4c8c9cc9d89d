"""Images and labels that come as arrays, in memory or in an .npz file."""

import math
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...media_files.folders import MAX_FILES, Found
from ...media_files.images import MAX_PIXELS

MAX_BYTES = 2**30
_CHANNELS = (1, 3, 4)
_NAMES_SHOWN = 10


def is_npz(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".npz"


def is_in_memory(source: Any) -> bool:
    """Whether `source` is an array, or a list of arrays."""
    if isinstance(source, list | tuple) and source:
        source = source[0]
    return hasattr(source, "__array__")


def read_npz(file: str | os.PathLike[str], name: str) -> np.ndarray:
    """One of the file's arrays, whose header is checked before its memory is taken."""
    shown = repr(str(file))
    if not Path(file).expanduser().is_file():
        raise InputError(f"There is no file {shown}.")
    try:
        with zipfile.ZipFile(Path(file).expanduser()) as archive:
            held = [entry.removesuffix(".npy") for entry in archive.namelist()]
            if name not in held:
                others = ", ".join(map(repr, held[:_NAMES_SHOWN])) or "none"
                raise InputError(
                    f"{shown} has no array {name!r}, only {others}. "
                    "Save it with np.savez(file, images=..., labels=...)."
                )
            with archive.open(f"{name}.npy") as part:
                if np.lib.format.read_magic(part) == (1, 0):
                    shape, _, dtype = np.lib.format.read_array_header_1_0(part)
                else:
                    shape, _, dtype = np.lib.format.read_array_header_2_0(part)
                _check_header(f"{name!r} in {shown}", shape, dtype)
                part.seek(0)
                return np.lib.format.read_array(part, allow_pickle=False)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{shown} is damaged or no .npz file ({error}). Save it again.") from error


def _check_header(what: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
    if dtype.hasobject:
        raise InputError(
            f"{what} holds Python objects, which are not safe to load. Save the images as one array of "
            "numbers, and the labels as numbers or with .astype(str)."
        )
    count = shape[0] if shape else 0
    if math.prod(shape) * dtype.itemsize > MAX_BYTES or count > MAX_FILES:
        sides = " × ".join(f"{side:,}" for side in shape)
        raise InputError(
            f"{what} is {sides} of {dtype}, past the limit of "
            f"{MAX_FILES:,} images or 1 GiB. Use fewer or smaller images, as uint8."
        )


def find_images(source: Any) -> Found:
    """The images in an .npz file or in memory, as an array of images by height by width by channels."""
    if is_npz(source):
        given = read_npz(source, "images")
        name = Path(source).name
    else:
        given = source
        name = "images"
    try:
        images = np.asarray(given)
    except ValueError as error:
        raise InputError("The images differ in size. Give one array, or files in folders.") from error
    if images.ndim == 3:
        images = images[..., None]
    elif images.ndim == 4 and images.shape[3] not in _CHANNELS and images.shape[1] in _CHANNELS:
        images = np.moveaxis(images, 1, 3)
    is_one_colour_image = np.ndim(given) == 3 and images.shape[2] in (3, 4) and images.shape[1] > 4
    if images.ndim != 4 or images.shape[3] not in _CHANNELS or not images.size or is_one_colour_image:
        raise InputError(
            f"The images have the shape {np.shape(given)}. Reshape them to (count, height, width), "
            "with 1, 3 or 4 channels before or after the sides if you like."
        )
    if images.dtype.kind not in "buif":
        raise InputError(f"The images must be numbers, not {images.dtype}.")
    if math.prod(images.shape[1:3]) > MAX_PIXELS:
        raise InputError(f"The images are past the limit of {MAX_PIXELS:,} pixels each. Shrink them.")
    if not np.isfinite([images.min(), images.max()]).all():
        first = next(index for index, image in enumerate(images) if not np.isfinite(image).all())
        raise InputError(f"Image {first} has pixels that are NaN or infinite. Fill or remove them.")
    return Found([f"{name}[{index}]" for index in range(len(images))], arrays=images)


def as_labels(given: Any, count: int) -> list[Any]:
    """The labels of `count` images as whole numbers or names. They may come as a column, or one-hot."""
    labels: Any = np.asarray(given)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        labels = labels.argmax(axis=1)  # One-hot.
    if labels.shape != (count,):
        raise InputError(f"There are {count:,} images, but the labels have the shape {labels.shape}.")
    if labels.dtype.kind == "O":
        missing = pd.isna(labels)
        if missing.any():
            raise InputError(f"Image {missing.argmax()} has no label. Give it one, or remove it.")
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f":
        odd = ~np.isfinite(labels) | (labels != np.rint(labels))
        if odd.any():
            raise InputError(
                f"Image {odd.argmax()} has the label {labels[odd][0]}. A class is a whole number or a name."
            )
        labels = labels.astype(np.int64)
    if labels.dtype.kind == "S":
        labels = np.strings.decode(labels, "utf-8", "backslashreplace")
    if labels.dtype.kind not in "buiU":
        raise InputError(f"The labels must be whole numbers or names, not {labels.dtype}.")
    return labels.tolist()
