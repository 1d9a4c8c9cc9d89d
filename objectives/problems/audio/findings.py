"""What each class sounds like, too coarsely for a clip to be played back."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ....algorithms.learning import spectra
from ...findings import Chart, Finding, Heatmap, Series
from ...formatting import counted
from ...media_files.clips import Clip
from ...supervised.data.target import Target

MAX_CLASSES_SHOWN = 50
_SECTION = "The sound of each class"
_CLIPS_A_SPECTRUM = 8
_MAX_SECONDS_SHOWN = 10
_WAVEFORM_POINTS = 120
_SPECTRUM_POINTS = 128
_SPECTROGRAM_SIDE = 40
_RANGE_DB = 70


def class_charts(clips: Sequence[Clip], target: Target, rate: int) -> Iterator[Finding]:
    """A waveform, spectrum and spectrogram for each of the commonest classes."""
    commonest = np.argsort(-np.bincount(target.y), kind="stable")[:MAX_CLASSES_SHOWN]
    for code in np.sort(commonest):
        label = target.classes[code]
        by_length = sorted(itertools.compress(clips, target.y == code), key=lambda clip: len(clip.samples))
        typical = by_length[len(by_length) // 2]
        signal = typical.signal[: _MAX_SECONDS_SHOWN * rate]
        yield _waveform(label, signal * typical.peak, rate)
        step = math.ceil(len(by_length) / _CLIPS_A_SPECTRUM)
        yield _spectrum(label, by_length[::step], rate)
        yield _spectrogram(label, signal, rate)


def _waveform(label: str, signal: np.ndarray, rate: int) -> Chart:
    starts = np.unique(np.arange(_WAVEFORM_POINTS) * len(signal) // _WAVEFORM_POINTS)
    swings = np.column_stack([np.maximum.reduceat(signal, starts), np.minimum.reduceat(signal, starts)])
    return Chart(
        title=f"Waveform of {label}",
        note="The extremes of a clip of middling length.",
        section=_SECTION,
        kind="line",
        series=[Series(label, _rounded(np.repeat(starts / rate, 2), 4), _rounded(swings.ravel(), 5))],
        x_label="seconds",
        y_label="amplitude",
    )


def _spectrum(label: str, clips: Sequence[Clip], rate: int) -> Chart:
    power = [_power(clip.signal[: _MAX_SECONDS_SHOWN * rate]).mean(axis=0) for clip in clips]
    decibels = spectra.power_to_decibels(np.mean(power, axis=0))
    hertz = np.linspace(0, rate / 2, len(decibels))
    return Chart(
        title=f"Spectrum of {label}",
        note=f"The mean power of {counted(len(clips), 'clip')}.",
        section=_SECTION,
        kind="line",
        series=[Series(label, _rounded(hertz, 0), _rounded(_from_peak(decibels), 1))],
        x_label="Hz",
        y_label="dB from the peak",
    )


def _spectrogram(label: str, signal: np.ndarray, rate: int) -> Heatmap:
    over_time = spectra.segment_means(_power(signal), _SPECTROGRAM_SIDE)
    power = spectra.segment_means(over_time.T, _SPECTROGRAM_SIDE)
    centres = (np.arange(_SPECTROGRAM_SIDE) + 0.5) / _SPECTROGRAM_SIDE
    return Heatmap(
        title=f"Spectrogram of {label}",
        note="The waveform's clip, in dB from its peak.",
        section=_SECTION,
        kind="field",
        values=_rounded(_from_peak(spectra.power_to_decibels(power)), 0),
        x=_rounded(centres * len(signal) / rate, 5),
        y=_rounded(centres * rate / 2, 0),
        x_label="seconds",
        y_label="Hz",
    )


def _power(signal: np.ndarray) -> np.ndarray:
    return spectra.amplitude_spectrogram(signal, window=2 * _SPECTRUM_POINTS, hop=_SPECTRUM_POINTS) ** 2


def _from_peak(decibels: np.ndarray) -> np.ndarray:
    return np.maximum(decibels - decibels.max(), -_RANGE_DB)


def _rounded(values: np.ndarray, decimals: int) -> list:
    return values.astype(np.float64).round(decimals).tolist()
