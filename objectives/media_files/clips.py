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
    word="clips",
    suffixes=(".wav", ".wave", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aif", ".aiff", ".au"),
    unsupported=(".m4a", ".aac", ".wma", ".amr", ".webm", ".mp4", ".3gp"),
    formats="WAV, FLAC, MP3, Ogg or AIFF",
)
MAX_SECONDS = 300
MAX_SAMPLES = 500_000_000
MIN_RATE = 1000
MAX_RATE = 384_000
MAX_WORKING_RATE = 96_000
_USUAL_RATE = 22_050
_SHARE_BELOW_WORKING_RATE = 0.1
_SAMPLES_A_BLOCK = 2**20
_FULL_SCALE = 32767
_OPPOSED = -0.3
"""Channels that correlate less than this are in opposite phase."""
_UNKNOWN_FRAMES = 2**62
"""libsndfile gives at least this for a length that it cannot find."""
_STREAM_BYTES = 2**31 - 2**16
"""A file that was written as a stream claims about 2 GiB or more, and is whole."""
_MIN_SHARE_PRESENT = 0.99
"""Of the bytes that a file's header claims."""


@dataclass(frozen=True)
class Clip:
    samples: np.ndarray
    """16 bits each, scaled so that the loudest is at full scale."""
    peak: float
    recorded_rate: int

    @property
    def signal(self) -> np.ndarray:
        """The samples from −1 to 1."""
        return self.samples * np.float32(1 / _FULL_SCALE)


def working_rate(found: Found, asked: int | None) -> int:
    """The rate at which to read the clips. Only headers are read, and checked against the limits.

    Unless a rate is `asked` for, it is one that nine clips in ten reach, so that a model cannot tell the
    classes apart by the bandwidth of their recordings.
    """
    if asked is not None and not MIN_RATE <= asked <= MAX_WORKING_RATE:
        raise InputError(f"The sample rate must be {MIN_RATE:,} to {MAX_WORKING_RATE:,} Hz, not {asked!r}.")

    def header(path: Path) -> tuple[int, int]:
        with _opened(path) as sound:
            return sound.samplerate, sound.frames

    rates, frames = np.array(list(read_each(found, header))).T
    if asked:
        rate = int(asked)
    else:
        reached_by_most = np.quantile(rates, _SHARE_BELOW_WORKING_RATE, method="lower")
        rate = int(min(reached_by_most, _USUAL_RATE))
    seconds = (frames / rates).sum()
    if seconds * rate > MAX_SAMPLES:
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
        recorded_rate = sound.samplerate
        blocks = list(_mixed_blocks(sound))
    signal = np.concatenate(blocks) if blocks else None
    if signal is None or not np.isfinite(signal).all():
        raise Unreadable("is damaged: it holds no samples, or some that are not numbers")
    if recorded_rate != rate:
        signal = soxr.resample(signal, recorded_rate, rate)
    if not len(signal):
        signal = np.zeros(1, np.float32)
    peak = float(np.abs(signal).max())
    samples = np.rint(signal / (peak or 1) * _FULL_SCALE).astype(np.int16)
    return Clip(samples, peak, recorded_rate)


def _mixed_blocks(sound: Any) -> Iterator[np.ndarray]:
    frames_a_block = max(_SAMPLES_A_BLOCK // sound.channels, 1)
    while True:
        block = sound.read(frames_a_block, "float32", always_2d=True)
        if not len(block):
            return
        yield _mixed(block)


def _mixed(block: np.ndarray) -> np.ndarray:
    """The channels' mean. One in opposite phase to the loudest is inverted first, or they would cancel."""
    if block.shape[1] == 1:
        return block[:, 0]
    with np.errstate(invalid="ignore"):  # Samples that are no numbers are refused later.
        centred = block - block.mean(axis=0)
        products = (centred.T @ centred).astype(np.float64)
        powers = products.diagonal()
        loudest = powers.argmax()
        is_opposed = products[loudest] < _OPPOSED * np.sqrt(powers * powers[loudest])
    # The first channel keeps its sign, so that one block joins the next.
    is_inverted = is_opposed != is_opposed[0]
    return np.where(is_inverted, -block, block).mean(axis=1)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    soundfile = require_extra("soundfile", "audio")
    try:
        with path.open("rb") as file, soundfile.SoundFile(file.fileno(), closefd=False) as sound:
            _require_usable(sound)
            yield sound
    except soundfile.LibsndfileError as error:
        raise Unreadable(f"is damaged or no clip ({error.error_string.rstrip('.')})") from error


def _require_usable(sound: Any) -> None:
    if not sound.frames:
        raise Unreadable("holds no sound")
    if not MIN_RATE <= sound.samplerate <= MAX_RATE:
        raise Unreadable(f"has a rate of {sound.samplerate:,} Hz, not {MIN_RATE:,} to {MAX_RATE:,}")
    if sound.frames >= _UNKNOWN_FRAMES:
        raise Unreadable("is damaged: it does not say how long it is")
    seconds = sound.frames / sound.samplerate
    if seconds > MAX_SECONDS:
        raise Unreadable(f"lasts {seconds:,.1f} s, past the limit of {MAX_SECONDS} s for a clip")
    if _is_cut_short(sound):
        raise Unreadable("is damaged: it ends before its header says")


def _is_cut_short(sound: Any) -> bool:
    """Whether the file holds less than its header claims. libsndfile says so only in its log."""
    sizes = re.search(r"^ *(?:data|SSND) : (\d+) \(should be (\d+)\)", sound.extra_info, re.MULTILINE)
    if sizes is None:
        return False
    claimed = int(sizes[1])
    present = int(sizes[2])
    return present / _MIN_SHARE_PRESENT < claimed < _STREAM_BYTES
