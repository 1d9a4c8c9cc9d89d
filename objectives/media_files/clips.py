"""Read clips of any rate, length and channels as one channel at one rate."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, require_extra
from .folders import Found, Medium, Unreadable, read_each

CLIPS = Medium(
    "clips",
    (".wav", ".wave", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aif", ".aiff", ".au"),
    (".m4a", ".aac", ".wma", ".amr", ".webm", ".mp4", ".3gp"),
    "WAV, FLAC, MP3, Ogg or AIFF",
)
MAX_SECONDS = 300
MAX_SAMPLES = 500_000_000
MIN_RATE, MAX_RATE = 1000, 384_000
MAX_WORKING_RATE = 96_000
_USUAL_RATE = 22_050
_SAMPLES_A_BLOCK = 2**20
_FULL_SCALE = 32767
_OPPOSED = -0.3
"""Channels that correlate less than this are in opposite phase."""


@dataclass(frozen=True)
class Clip:
    samples: np.ndarray
    """16 bits each, scaled so that the loudest is at full scale."""
    peak: float
    recorded_rate: int

    @property
    def signal(self) -> np.ndarray:
        """From −1 to 1."""
        return self.samples * np.float32(1 / _FULL_SCALE)


def working_rate(found: Found, asked: int | None) -> int:
    """From the headers alone, which also show whether the clips are within the limits.

    By default it is a rate that nine clips in ten reach, so that a model cannot tell the classes apart
    by the bandwidth of their recordings.
    """
    if asked is not None and not MIN_RATE <= asked <= MAX_WORKING_RATE:
        raise InputError(f"The sample rate must be {MIN_RATE:,} to {MAX_WORKING_RATE:,} Hz, not {asked!r}.")

    def header(path: Path) -> tuple[int, int]:
        with _opened(path) as sound:
            return sound.samplerate, sound.frames

    rates, frames = np.array(list(read_each(found, header))).T
    rate = int(asked or min(np.quantile(rates, 0.1, method="lower"), _USUAL_RATE))
    if (seconds := (frames / rates).sum()) * rate > MAX_SAMPLES:
        raise InputError(
            f"The clips last {seconds / 3600:,.1f} hours, and at {rate:,} Hz the limit is "
            f"{MAX_SAMPLES / rate / 3600:,.1f}. Use fewer or shorter clips, or a lower --sample-rate."
        )
    return rate


def seconds_of(path: Path) -> float:
    with _opened(path) as sound:
        return sound.frames / sound.samplerate


def read_clip(path: Path, rate: int) -> Clip:
    soxr = require_extra("soxr", "audio")
    with _opened(path) as sound:
        size, blocks, own_rate = max(_SAMPLES_A_BLOCK // sound.channels, 1), [], sound.samplerate
        while len(block := sound.read(size, "float32", always_2d=True)):
            blocks.append(_mixed(block))
    if not blocks or not np.isfinite(signal := np.concatenate(blocks)).all():
        raise Unreadable("is damaged: it holds no samples, or some that are not numbers")
    if own_rate != rate:
        signal = soxr.resample(signal, own_rate, rate)
    signal = signal if len(signal) else np.zeros(1, np.float32)
    peak = float(np.abs(signal).max())
    return Clip(np.rint(signal / (peak or 1) * _FULL_SCALE).astype(np.int16), peak, own_rate)


def _mixed(block: np.ndarray) -> np.ndarray:
    """The channels' mean. One in opposite phase to the loudest is inverted first, or they would cancel."""
    if block.shape[1] == 1:
        return block[:, 0]
    with np.errstate(invalid="ignore"):  # Samples that are no numbers are refused later.
        centred = block - block.mean(axis=0)
        products = (centred.T @ centred).astype(np.float64)
        powers, loudest = products.diagonal(), products.diagonal().argmax()
        is_opposed = products[loudest] < _OPPOSED * np.sqrt(powers * powers[loudest])
    # The first channel keeps its sign, so that one block joins the next.
    return np.where(is_opposed != is_opposed[0], -block, block).mean(axis=1)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    soundfile = require_extra("soundfile", "audio")
    try:
        with path.open("rb") as file, soundfile.SoundFile(file.fileno(), closefd=False) as sound:
            if not sound.frames:
                raise Unreadable("holds no sound")
            if not MIN_RATE <= sound.samplerate <= MAX_RATE:
                raise Unreadable(f"has a rate of {sound.samplerate:,} Hz, not {MIN_RATE:,} to {MAX_RATE:,}")
            if sound.frames >= 2**62:  # What libsndfile gives for a length that it cannot find.
                raise Unreadable("is damaged: it does not say how long it is")
            if (seconds := sound.frames / sound.samplerate) > MAX_SECONDS:
                raise Unreadable(f"lasts {seconds:,.1f} s, past the limit of {MAX_SECONDS} s for a clip")
            if _is_cut_short(sound):
                raise Unreadable("is damaged: it ends before its header says")
            yield sound
    except soundfile.LibsndfileError as error:
        raise Unreadable(f"is damaged or no clip ({error.error_string.rstrip('.')})") from error


def _is_cut_short(sound: Any) -> bool:
    """libsndfile only logs it. A file written as a stream claims 2 GiB or more, and is whole."""
    sizes = re.search(r"^ *(?:data|SSND) : (\d+) \(should be (\d+)\)", sound.extra_info, re.MULTILINE)
    return sizes is not None and int(sizes[2]) / 0.99 < int(sizes[1]) < 2**31 - 2**16
