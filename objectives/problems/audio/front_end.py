"""From clips to what a family learns on: pooled features, or a mel spectrogram of a fixed size."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import MISSING, dataclass, fields
from functools import lru_cache
from typing import Any, Self

import numpy as np
from scipy import fft

from ....algorithms.learning import spectra
from ...errors import require_extra
from .clips import Clip

MIN_BANDS = 24

DEFAULT = {
    "window_ms": 32,
    "hop": 0.5,
    "spectrogram": "power",
    "mel_bands": 32,
    "range_db": 60,
    "trim_db": 30,
    "mfccs": 13,
    "segments": 4,
    "pooling": "mean_spread",
}


@dataclass(frozen=True)
class FrontEnd:
    """Stored models rest on this arithmetic: a change to it needs a new parameter."""

    rate: int
    frames: int
    """The width of the spectrogram, where it is not pooled."""
    window_ms: float
    hop: float
    """As a part of the window."""
    spectrogram: str
    mel_bands: int
    range_db: float
    trim_db: float
    mfccs: int = 0
    """With 0, the mel bands themselves are pooled."""
    segments: int = 0
    pooling: str | None = None

    @classmethod
    def of(cls, params: dict[str, Any], *, rate: int, frames: int, pooled: bool) -> Self:
        names = [each.name for each in fields(cls)[2:] if pooled or each.default is MISSING]
        return cls(rate, frames, **{name: params[name] for name in names})

    @property
    def window(self) -> int:
        return int(fft.next_fast_len(max(round(self.rate * self.window_ms / 1000), 4), real=True) or 4)

    @property
    def mel_filters(self) -> np.ndarray:
        return _mel_filters(self.rate, self.window, self.mel_bands)

    def __call__(self, clips: Sequence[Clip], check_time: Callable[[], None] = lambda: None) -> np.ndarray:
        values = np.empty((len(clips), *self._of_clip(clips[0]).shape), np.float32)
        for at, clip in enumerate(clips):
            check_time()
            values[at] = self._of_clip(clip)
        return values

    def decibels(self, clip: Clip) -> np.ndarray:
        """Frames by mel bands, from −`range_db` to 0 at the clip's peak."""
        window = self.window
        amplitudes = spectra.amplitude_spectrogram(
            clip.signal, window=window, hop=max(round(window * self.hop), 1)
        )
        bands = self.mel_filters
        if self.spectrogram == "power":
            decibels = spectra.power_to_decibels(np.square(amplitudes, out=amplitudes) @ bands)
        else:
            decibels = spectra.amplitude_to_decibels(amplitudes @ bands)
        decibels = spectra.without_quiet_ends(decibels, self.trim_db)
        return np.maximum(decibels - (decibels.max() if clip.peak else 0), -self.range_db)

    def _of_clip(self, clip: Clip) -> np.ndarray:
        frames = self.decibels(clip)
        if self.pooling is None:
            return spectra.segment_means(frames, self.frames).T[None]
        if self.mfccs:
            frames = spectra.cepstrum(frames, self.mfccs)
        parts = [spectra.segment_means(frames, self.segments).ravel()]
        if "spread" in self.pooling:
            # How much each feature varies, and how quickly.
            parts += [frames.std(axis=0), np.abs(np.diff(frames, axis=0)).sum(axis=0) / len(frames)]
        if "max" in self.pooling:
            parts.append(frames.max(axis=0))
        return np.concatenate([*parts, [np.log(len(frames)), np.log(max(clip.peak, 1e-5))]])


@lru_cache(maxsize=32)
def _mel_filters(rate: int, window: int, bands: int) -> np.ndarray:
    """Frequencies by bands. librosa's own spectrograms are not used: they compile code on first use."""
    require_extra("librosa", "audio")
    from librosa.filters import mel

    with warnings.catch_warnings():
        # A short window leaves the narrowest bands empty, and the trial's score says what that costs.
        warnings.filterwarnings("ignore", "Empty filters")
        return mel(sr=rate, n_fft=window, n_mels=bands).T.copy()
