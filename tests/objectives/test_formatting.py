from hypothesis import given
from hypothesis import strategies as st

from bakeoff.objectives.formatting import cell, counted, duration, listed, number, span, with_interval


def test_numbers_are_rounded_to_their_interval():
    assert with_interval(0.84123, (0.781, 0.9012)) == "0.84 (0.78 to 0.90)"
    assert with_interval(45678.9, (44012.3, 47444.4)) == "45,700 (44,000 to 47,400)"
    assert span((-0.0123, 0.0311), signed=True, percent=True) == "-1.2% to +3.1%"
    assert number(-0.0001, (-1, 1), signed=True) == "0.0"


def test_without_an_interval_four_digits_are_kept():
    values = 0.0, 0.5, -1e-12, 1234.567, 123456.7, None, float("nan")
    assert list(map(number, values)) == ["0", "0.5000", "-1e-12", "1,235", "123,457", "", ""]


@given(st.floats(-1e6, 1e6), st.floats(1e-6, 1e6))
def test_rounding_moves_a_value_by_at_most_a_twentieth_of_its_interval(value, width):
    written = number(value, (value - width / 2, value + width / 2))
    assert abs(float(written.replace(",", "")) - value) <= 0.0501 * width


def test_settings_times_and_lists():
    values = 0.123456, 0.5, 12345.678, 7, 1e-7, True, None, "a"
    assert list(map(cell, values)) == ["0.1235", "0.5", "12,346", "7", "1e-07", "True", "", "a"]
    assert list(map(duration, [1e-4, 0.25, 3.21, 600])) == ["<1 ms", "250 ms", "3.2 s", "10 min"]
    assert [counted(1, "row"), counted(1200, "row")] == ["1 row", "1,200 rows"]
    assert [listed("a"), listed("abc"), listed("abcd", limit=2)] == ["a", "a, b and c", "a, b and 2 more"]


def test_a_cell_with_few_digits_has_no_exponent():
    assert [cell(value, 2) for value in (0.123, 62.4, 99.7, 618.2, 6182.0)] == [
        "0.12",
        "62",
        "100",
        "618",
        "6,182",
    ]
