"""From clips to what a family learns on: pooled features, or a mel spectrogram of a fixed size.

Stored models rest on this arithmetic: a change to it needs a new parameter.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import fft

from ....algorithms.learning import spectra
from ...errors import require_extra
from ...media.model import Encoder, MediaModel
from ...media_files.clips import CLIPS, Clip, read_clip
from ...media_files.folders import Found, find_classes, find_files, read_each

_SAMPLES_A_BATCH = 20_000_000
_CLIPS_A_BATCH = 2000
_MIN_WINDOW = 4
_MIN_PEAK = 1e-5
"""A silent clip's peak counts as this, so that it has a logarithm."""


@dataclass(frozen=True)
class ClipEncoder(Encoder):
    rate: int
    frames: int
    """The width of the network's spectrogram."""

    def find(self, source: Any) -> Found:
        return find_files(source, CLIPS)

    def find_labelled(self, source: Any) -> Found:
        return find_classes(source, CLIPS)

    def batches(self, found: Found) -> Iterator[list[Clip]]:
        batch = []
        samples = 0
        narrow = 0
        silent = 0
        for clip in read_each(found, lambda path: read_clip(path, self.rate)):
            if samples > _SAMPLES_A_BATCH or len(batch) == _CLIPS_A_BATCH:
                yield batch
                batch = []
                samples = 0
            batch.append(clip)
            samples += len(clip.samples)
            if clip.recorded_rate < self.rate:
                narrow += 1
            if not clip.peak:
                silent += 1
        if narrow:
            found.notes.append(
                f"Clips recorded below the model's {self.rate:,} Hz lack sounds that it may need: {narrow:,}."
            )
        if silent:
            found.notes.append(f"Silent clips, whose predictions mean little: {silent:,}.")
        yield batch

    def items(self, found: Found) -> Sequence[Any]:
        return found.paths

    def encode(
        self, batch: Sequence[Clip], family: str, params: dict[str, Any], check_time: Callable[[], None]
    ) -> np.ndarray:
        def features(clip: Clip) -> np.ndarray:
            check_time()
            frames = mel_decibels(clip, self.rate, params)
            if family == "cnn":
                return spectra.segment_means(frames, self.frames).T[None]
            return _pooled(frames, clip.peak, params)

        shape = features(batch[0]).shape
        return np.fromiter(map(features, batch), (np.float32, shape), len(batch))


class AudioModel(MediaModel):
    """The winner of a study of `objectives.Audio`. Get it from `Study.model` or `load_model`.

    It resamples new clips to the rate of the study's, and runs on the CPU.

    Attributes:
        classes (list): The classes that it tells apart.
    """

    _in_help = ("predictions", "stream")
    kind = "audio"
    encoder_class = ClipEncoder


def mel_decibels(clip: Clip, rate: int, params: dict[str, Any]) -> np.ndarray:
    """Frames by mel bands, from −`range_db` to 0 at the clip's peak."""
    asked_window = max(round(rate * params["window_ms"] / 1000), _MIN_WINDOW)
    window = int(fft.next_fast_len(asked_window, real=True) or _MIN_WINDOW)
    hop = max(round(window * params["hop"]), 1)
    bands = _mel_filters(rate, window, params["mel_bands"])
    amplitudes = spectra.amplitude_spectrogram(clip.signal, window=window, hop=hop)
    if params["spectrogram"] == "power":
        decibels = spectra.power_to_decibels(np.square(amplitudes, out=amplitudes) @ bands)
    else:
        decibels = spectra.amplitude_to_decibels(amplitudes @ bands)
    decibels = spectra.without_quiet_ends(decibels, params["trim_db"])
    loudest = decibels.max() if clip.peak else 0
    return np.maximum(decibels - loudest, -params["range_db"])


def _pooled(frames: np.ndarray, peak: float, params: dict[str, Any]) -> np.ndarray:
    """One row of features for a clip: statistics of its frames, then its length and its loudness."""
    if params["mfccs"]:
        frames = spectra.cepstrum(frames, params["mfccs"])
    parts = [spectra.segment_means(frames, params["segments"]).ravel()]
    if "spread" in params["pooling"]:
        # How much each feature varies, and how quickly.
        parts += [frames.std(axis=0), np.abs(np.diff(frames, axis=0)).sum(axis=0) / len(frames)]
    if "max" in params["pooling"]:
        parts.append(frames.max(axis=0))
    return np.concatenate([*parts, [np.log(len(frames)), np.log(max(peak, _MIN_PEAK))]])


@lru_cache(maxsize=32)
def _mel_filters(rate: int, window: int, bands: int) -> np.ndarray:
    """Frequencies by bands. librosa's own spectrograms are not used: they compile code on first use."""
    require_extra("librosa", "audio")
    from librosa.filters import mel

    with warnings.catch_warnings():
        # A short window leaves the narrowest bands empty, and the trial's score says what that costs.
        warnings.filterwarnings("ignore", "Empty filters")
        return mel(sr=rate, n_fft=window, n_mels=bands).T.copy()
