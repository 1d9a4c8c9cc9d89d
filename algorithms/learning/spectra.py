"""From a signal to its spectra, decibels and summaries over time. Time runs along the first axis."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

_MIN_POWER = 1e-20


def power_to_decibels(power: np.ndarray) -> np.ndarray:
    """10·log10(power), and −200 for silence."""
    return 10 * np.log10(np.maximum(power, _MIN_POWER))


def amplitude_to_decibels(amplitude: np.ndarray) -> np.ndarray:
    """20·log10(amplitude), and −200 for silence."""
    return 20 * np.log10(np.maximum(amplitude, _MIN_POWER**0.5))


def amplitude_spectrogram(signal: np.ndarray, *, window: int, hop: int) -> np.ndarray:
    """Frames by window // 2 + 1 frequencies, under a Hann window centred on every `hop`th sample.

    A real signal's spectrum is symmetric, so the other frequencies would add nothing.
    """
    padded = np.zeros(len(signal) + window, np.float32)
    padded[window // 2 : window // 2 + len(signal)] = signal
    hann = np.sin(np.arange(window, dtype=np.float32) * np.float32(np.pi / window)) ** 2
    return np.abs(np.asarray(fft.rfft(sliding_window_view(padded, window)[::hop] * hann)))


def cepstrum(decibels: np.ndarray, coefficients: int) -> np.ndarray:
    """The first coefficients of each frame's orthonormal cosine transform: of mel bands, the MFCCs."""
    return np.asarray(fft.dct(decibels, norm="ortho"))[:, :coefficients]


def without_quiet_ends(decibels: np.ndarray, below: float) -> np.ndarray:
    """Drop the first and last frames whose loudest band is more than `below` dB under the peak."""
    levels = decibels.max(axis=1)
    loud = np.flatnonzero(levels >= levels.max() - below)
    return decibels[loud[0] : loud[-1] + 1]


def segment_means(frames: np.ndarray, segments: int) -> np.ndarray:
    """The mean over each of `segments` equal stretches of time; a frame on a border counts for both."""
    borders = np.arange(segments + 1) * (len(frames) / segments)
    covered = np.clip(borders[:, None] - np.arange(len(frames)), 0, 1)
    return (np.diff(covered, axis=0) * (segments / len(frames))).astype(np.float32) @ frames
