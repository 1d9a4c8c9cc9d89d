"""The settings of the front end that a study searches."""

from ...space import Choice, Params, Space
from .front_end import DEFAULT, MIN_BANDS

# Few values each, so that trials meet in the cache.
_SPECTROGRAM = {
    "window_ms": Choice([16, 32, 64]),
    "hop": Choice([0.5, 0.25]),
    "spectrogram": Choice(["power", "amplitude"]),
    "mel_bands": Choice([MIN_BANDS, 32, 48, 64]),
    "range_db": Choice([40, 60, 80]),
    "trim_db": Choice([20, 30, 45, 200]),
}
_POOLING = {
    "mfccs": Choice([0, 8, 13, 20]),
    "segments": Choice([1, 2, 4, 6, 10]),
    "pooling": Choice(["mean", "mean_spread", "mean_spread_max"]),
}


def search_space(*, pooled: bool) -> tuple[Space, Params]:
    return Space(_SPECTROGRAM | (_POOLING if pooled else {})), DEFAULT
