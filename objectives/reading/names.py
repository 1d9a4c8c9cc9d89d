"""The names of columns, and finding the one that a user means."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from ..errors import require_known
from .words import fold, tidy_cell


def tidy_name(name: object) -> str:
    """A column's name on one line, so that a name wrapped in a spreadsheet's cell can be typed."""
    if isinstance(name, tuple):
        name = " ".join(map(str, name))
    return " ".join(tidy_cell(str(name)).splitlines())


def name_key(name: str) -> str:
    """A key that is equal for `SibSp`, `Sib Sp` and `sib_sp`."""
    return fold(name).replace(" ", "").replace("_", "")


def name_words(name: str) -> str:
    """The words of a name in lower case: `SibSp` and `sib_sp` give `sib sp`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def unique_names(header: Iterable[object]) -> list[str]:
    """Blank and repeated names are filled in and numbered as pandas does it."""
    given = [tidy_name(name) or f"Unnamed: {index}" for index, name in enumerate(header)]
    taken = set(given)
    repeats = Counter[str]()
    names = {}
    for name in given:
        unique = name
        while unique in names or (unique != name and unique in taken):
            repeats[name] += 1
            unique = f"{name}.{repeats[name]}"
        names[unique] = None
    return list(names)


def find_columns(present: Collection[str], wanted: Collection[str]) -> dict[str, str]:
    """Each wanted name that is present, and its spelling there: the same, or else the one close to it."""
    exact = set(present)
    unclaimed: dict[str, list[str]] = {}
    for name in exact.difference(wanted):
        unclaimed.setdefault(name_key(name), []).append(name)
    spellings = {}
    for name in wanted:
        if name in exact:
            spellings[name] = name
            continue
        close = unclaimed.get(name_key(name), [])
        if len(close) == 1:
            spellings[name] = close[0]
    return spellings


def rejoined(present: Collection[str], parts: Iterable[object]) -> list[str]:
    """The command line splits lists at commas. Parts that together name a column are one name again."""
    with_commas = {name_key(name): name for name in present if "," in name}
    left = [tidy_name(part) for part in parts]
    if not with_commas:
        return left
    names = []
    while left:
        keys = {count: name_key(",".join(left[:count])) for count in range(2, len(left) + 1)}
        count = max((count for count, key in keys.items() if key in with_commas), default=1)
        if count == 1 or all(part in present for part in left[:count]):
            names.append(left.pop(0))
        else:
            names.append(with_commas[keys[count]])
            del left[:count]
    return names


def require_columns(present: Iterable[str], wanted: Iterable[object]) -> list[str]:
    """The names as the table spells them. An unknown name is refused, with the nearest that is known."""
    present = list(present)
    names = rejoined(present, wanted)
    spellings = find_columns(present, names)
    for name in names:
        require_known("column", spellings.get(name, name), present)
    return [spellings[name] for name in names]
