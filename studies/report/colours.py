"""One colour for each contender, the same in every plot."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice

# Okabe and Ito's palette, which suits colour-blind readers, then more that show on white and on black.
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#7a68d1", "#999933", "#cc3311", "#44aa99", "#228833", "#aa4499"),
)
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down")
BLUE = "#0072b2"
ORANGE = "#d55e00"
GREY = "#868e96"
INK = "#5b7693"
"""For what belongs to no contender."""
_BLEND_COLOURS = (INK, "#9c6644")
_DARKEST_SHADE = bytes.fromhex("35608f")
_LIGHTEST_SHADE = bytes.fromhex("d3e0ec")


class Palette(dict[str, str]):
    """Colours by name. `rows` names the leaderboard's rows, which may include blends."""

    def __init__(
        self, contenders: Iterable[str] = (), baseline: str | None = None, rows: Iterable[str] = ()
    ) -> None:
        rivals = [name for name in contenders if name != baseline]
        self.update(zip(rivals, cycle(_COLOURS)))
        blends = sorted(set(rows) - set(rivals) - {baseline})
        self.update(zip(blends, cycle(_BLEND_COLOURS)))
        if baseline:
            self[baseline] = GREY
        self.symbols = dict(zip(rivals, cycle(_SYMBOLS)))
        """Shapes tell contenders apart where colours cannot, as in grey print."""
        self.series: dict[str, str] = {}

    def __missing__(self, name: str) -> str:
        return INK

    def reserve(self, names: Iterable[str]) -> None:
        """Series of these names, such as classes, keep one colour in all plots."""
        new = [name for name in dict.fromkeys(names) if name not in self]
        self.series.update(zip(new, self._spare_colours(), strict=False))

    def for_series(self, names: Sequence[str]) -> dict[str, str]:
        """Contenders keep their colours; other series of one plot take those that no contender has first."""
        colours = {name: self[name] for name in names}
        others = [name for name in colours if name not in self]
        if list(colours.values()).count(INK) > 1:
            colours.update(zip(others, self._spare_colours(), strict=False))
        reserved = {name: self.series[name] for name in others if name in self.series}
        are_all_reserved = len(reserved) == len(others)
        are_distinct = len(set(reserved.values())) == len(reserved)
        if are_all_reserved and are_distinct:
            colours.update(reserved)
        return colours

    def _spare_colours(self) -> Iterator[str]:
        """All colours without end, beginning after those of the contenders."""
        return islice(cycle(_COLOURS), len(self.symbols), None)


def shades(names: Sequence[str]) -> dict[str, str]:
    """Dark to light, for series that stand in an order."""
    last = max(len(names) - 1, 1)
    colours = {}
    for place, name in enumerate(names):
        channels = zip(_DARKEST_SHADE, _LIGHTEST_SHADE, strict=True)
        mixed = bytes(round(dark + (light - dark) * place / last) for dark, light in channels)
        colours[name] = f"#{mixed.hex()}"
    return colours


def translucent(colour: str, opacity: float) -> str:
    return f"{colour}{round(255 * opacity):02x}"
