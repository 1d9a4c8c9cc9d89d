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


def is_npz(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".npz"


def is_in_memory(source: Any) -> bool:
    return hasattr(source[0] if isinstance(source, list | tuple) and source else source, "__array__")


def read_npz(file: str | os.PathLike[str], name: str) -> np.ndarray:
    """One of the file's arrays, whose header is checked before its memory is taken."""
    shown = repr(str(file))
    if not Path(file).expanduser().is_file():
        raise InputError(f"There is no file {shown}.")
    try:
        with zipfile.ZipFile(Path(file).expanduser()) as archive:
            held = [each.removesuffix(".npy") for each in archive.namelist()]
            if name not in held:
                raise InputError(
                    f"{shown} has no array {name!r}, only {', '.join(map(repr, held[:10])) or 'none'}. "
                    "Save it with np.savez(file, images=..., labels=...)."
                )
            with archive.open(f"{name}.npy") as part:
                is_first_version = np.lib.format.read_magic(part) == (1, 0)
                headers = np.lib.format.read_array_header_1_0, np.lib.format.read_array_header_2_0
                shape, _, dtype = headers[not is_first_version](part)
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
    if math.prod(shape) * dtype.itemsize > MAX_BYTES or max(shape[:1], default=0) > MAX_FILES:
        raise InputError(
            f"{what} is {' × '.join(f'{side:,}' for side in shape)} of {dtype}, past the limit of "
            f"{MAX_FILES:,} images or 1 GiB. Use fewer or smaller images, as uint8."
        )


def find_images(source: Any) -> Found:
    """In an .npz file or in memory. They become images by height by width by channels."""
    given, name = (read_npz(source, "images"), Path(source).name) if is_npz(source) else (source, "images")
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
        first = next(at for at, image in enumerate(images) if not np.isfinite(image).all())
        raise InputError(f"Image {first} has pixels that are NaN or infinite. Fill or remove them.")
    return Found([f"{name}[{at}]" for at in range(len(images))], arrays=images)


def as_labels(given: Any, count: int) -> list[Any]:
    labels: Any = np.asarray(given)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        labels = labels.argmax(axis=1)  # One-hot.
    if labels.shape != (count,):
        raise InputError(f"There are {count:,} images, but the labels have the shape {labels.shape}.")
    if labels.dtype.kind == "O":
        if (missing := pd.isna(labels)).any():
            raise InputError(f"Image {missing.argmax()} has no label. Give it one, or remove it.")
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f":
        if (odd := ~np.isfinite(labels) | (labels != np.rint(labels))).any():
            raise InputError(
                f"Image {odd.argmax()} has the label {labels[odd][0]}. A class is a whole number or a name."
            )
        labels = labels.astype(np.int64)
    if labels.dtype.kind == "S":
        labels = np.strings.decode(labels, "utf-8", "backslashreplace")
    if labels.dtype.kind not in "buiU":
        raise InputError(f"The labels must be whole numbers or names, not {labels.dtype}.")
    return labels.tolist()
