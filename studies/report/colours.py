"""One colour for each contender, the same in every plot."""

from collections.abc import Iterable, Sequence
from itertools import cycle

# Okabe and Ito's palette, which suits colour-blind readers, then more that show on white and on black.
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#7a68d1", "#999933", "#cc3311", "#44aa99", "#228833", "#aa4499"),
)
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down")
GREY = "#868e96"
INK = "#5b7693"
"""For what belongs to no contender."""
_OF_BLENDS = (INK, "#9c6644")


class Palette:
    def __init__(
        self, contenders: Iterable[str] = (), *, baseline: str | None = None, rows: Iterable[str] = ()
    ) -> None:
        """`rows` names the leaderboard's rows, which may include blends built after the search."""
        rivals = dict.fromkeys(name for name in contenders if name != baseline)
        self._places = {name: place for place, name in enumerate(rivals)}
        self._colours = dict(zip(rivals, cycle(_COLOURS)))
        self._colours |= zip(sorted(set(rows) - {*rivals, baseline}), cycle(_OF_BLENDS))
        self._colours |= {baseline: GREY} if baseline else {}

    def __contains__(self, name: str) -> bool:
        return name in self._colours

    def colour(self, name: str) -> str:
        return self._colours.get(name, INK)

    def symbol(self, name: str) -> str:
        """Shapes tell contenders apart where colours cannot, as in grey print."""
        return _SYMBOLS[self._places.get(name, 0) % len(_SYMBOLS)]

    def for_series(self, names: Iterable[str]) -> dict[str, str]:
        """Contenders keep their colours; other series of one plot take those that no contender has first."""
        names = list(dict.fromkeys(names))
        others = [name for name in names if name not in self]
        colours = {name: self.colour(name) for name in names}
        if len(others) > 1 or INK in (colours[name] for name in names if name in self):
            for place, name in enumerate(others, start=len(self._places)):
                colours[name] = _COLOURS[place % len(_COLOURS)]
        return colours


def shades(names: Sequence[str]) -> dict[str, str]:
    """Dark to light, for series that stand in an order."""
    dark, light = bytes.fromhex("35608f"), bytes.fromhex("d3e0ec")
    last = max(len(names) - 1, 1)
    return {
        name: "#" + bytes(round(a + (b - a) * place / last) for a, b in zip(dark, light, strict=True)).hex()
        for place, name in enumerate(names)
    }


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"
