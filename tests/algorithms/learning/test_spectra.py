import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.algorithms.learning import spectra


def test_amplitude_ten_is_twenty_decibels_both_ways():
    # The definition: 20 log10 of an amplitude, or 10 log10 of its square, the power.
    assert spectra.amplitude_to_decibels(np.array(10.0)) == pytest.approx(20)
    assert spectra.power_to_decibels(np.array(100.0)) == pytest.approx(20)


@given(st.floats(0, 1e6))
def test_both_ways_agree_and_silence_is_finite(amplitude):
    decibels = spectra.amplitude_to_decibels(np.array(amplitude))
    assert np.isfinite(decibels)
    assert decibels == pytest.approx(spectra.power_to_decibels(np.array(amplitude**2)), abs=1e-9)


def test_a_real_signals_spectrum_is_symmetric_so_half_of_it_is_kept():
    # X[k] is the conjugate of X[N − k]; the reference is NumPy's full transform under SciPy's Hann window.
    from scipy.signal import get_window

    signal = np.random.default_rng(0).normal(size=256)
    full = np.abs(np.fft.fft(signal[32:96] * get_window("hann", 64)))
    half = spectra.amplitude_spectrogram(signal, window=64, hop=16)[4]
    np.testing.assert_allclose(np.concatenate([half, half[-2:0:-1]]), full, atol=1e-4)


@given(st.integers(1, 500), st.integers(4, 64), st.integers(1, 32))
def test_any_clip_has_a_frame_for_each_hop(length, window, hop):
    shape = spectra.amplitude_spectrogram(np.ones(length), window=window, hop=hop).shape
    assert shape == (1 + length // hop, window // 2 + 1)


def test_a_flat_spectrum_has_one_cepstral_coefficient():
    np.testing.assert_allclose(spectra.cepstrum(np.full((1, 16), 2.0), 3), [[8, 0, 0]], atol=1e-12)


def test_quiet_is_dropped_only_at_the_ends():
    levels = np.array([[-50], [-5], [-60], [0], [-31]])
    assert spectra.without_quiet_ends(levels, 30).ravel().tolist() == [-5, -60, 0]


@given(st.lists(st.floats(-80, 0), min_size=1, max_size=40), st.integers(1, 12))
def test_segment_means_keep_the_mean_and_the_range(levels, segments):
    means = spectra.segment_means(np.array(levels)[:, None], segments)
    assert means.shape == (segments, 1)
    assert means.mean() == pytest.approx(np.mean(levels), abs=1e-3)
    assert min(levels) - 1e-3 <= means.min() <= means.max() <= max(levels) + 1e-3
