import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.algorithms.learning.convolution import max_blocks, output_side, side_after


def test_the_output_side_of_known_layers():
    # Worked from floor((W − F + 2P) / S) + 1: LeNet-5's first layer, AlexNet's, and ResNet's.
    assert output_side(32, 5) == 28
    assert output_side(227, 11, stride=4) == 55
    assert output_side(224, 7, stride=2, padding=3) == 112
    assert output_side(2, 5) == 0


@given(st.integers(1, 60), st.integers(1, 9), st.integers(1, 4), st.integers(0, 4))
def test_the_output_side_counts_the_kernels_places(side, kernel, stride, padding):
    places = [at for at in range(0, side + 2 * padding, stride) if at + kernel <= side + 2 * padding]
    assert output_side(side, kernel, stride=stride, padding=padding) == len(places)


@given(st.integers(1, 200), st.integers(1, 8), st.integers(1, 3), st.booleans())
def test_the_most_blocks_fit_and_one_more_does_not(side, kernel, stride, padded):
    options = {"stride": stride, "padding": padded * ((kernel - 1) // 2)}
    depth = max_blocks(side, kernel, **options)
    assert side_after(side, depth, kernel, **options) > 0 == side_after(side, depth + 1, kernel, **options)


def test_a_padding_that_stops_the_shrinking_is_refused():
    with pytest.raises(ValueError, match="any depth"):
        max_blocks(8, 4, padding=2)
