"""The names of columns, and finding the one that a user means."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from ..errors import require_known
from .words import fold, tidy_cell


def tidy_name(name: object) -> str:
    """On one line, so that a name wrapped in a spreadsheet's cell can be typed."""
    name = " ".join(map(str, name)) if isinstance(name, tuple) else name
    return " ".join(tidy_cell(str(name)).splitlines())


def name_key(name: str) -> str:
    """Equal for `SibSp`, `Sib Sp` and `sib_sp`."""
    return fold(name).replace(" ", "").replace("_", "")


def name_words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def unique_names(header: Iterable[object]) -> list[str]:
    """Blank and repeated names are filled in and numbered as pandas does it."""
    given = [tidy_name(name) or f"Unnamed: {at}" for at, name in enumerate(header)]
    taken, repeats, names = set(given), Counter[str](), {}
    for name in given:
        unique = name
        while unique in names or (unique != name and unique in taken):
            repeats[name] += 1
            unique = f"{name}.{repeats[name]}"
        names[unique] = None
    return list(names)


def find_columns(present: Collection[str], wanted: Collection[str]) -> dict[str, str]:
    """Each wanted name that is present, and its spelling there: the same, or else the one close to it."""
    exact, spare = set(present), dict[str, list[str]]()
    for name in exact.difference(wanted):
        spare.setdefault(name_key(name), []).append(name)
    close = {name: [name] if name in exact else spare.get(name_key(name), []) for name in wanted}
    return {name: spellings[0] for name, spellings in close.items() if len(spellings) == 1}


def rejoined(present: Collection[str], parts: Iterable[object]) -> list[str]:
    """The command line splits lists at commas. Parts that together name a column are one name again."""
    with_commas = {name_key(name): name for name in present if "," in name}
    left, names = [tidy_name(part) for part in parts], []
    while left:
        keys = {count: name_key(",".join(left[:count])) for count in range(2, len(left) + 1) if with_commas}
        count = max((count for count, key in keys.items() if key in with_commas), default=1)
        count = 1 if all(part in present for part in left[:count]) else count
        names.append(with_commas[keys[count]] if count > 1 else left[0])
        del left[:count]
    return names


def require_columns(present: Iterable[str], wanted: Iterable[object]) -> list[str]:
    """The names as the table spells them. An unknown one is refused, with the nearest."""
    present = list(present)
    names = rejoined(present, wanted)
    found = find_columns(present, names)
    for name in names:
        require_known("column", found.get(name, name), present)
    return [found[name] for name in names]
