"""Starting points that did well on many tables. `benchmarks/learn_starts.py` writes them."""

import json
from functools import cache
from pathlib import Path

from ..space import Params
from ..supervised.rows import Shape

FILE = Path(__file__).with_suffix(".json")


def size_of(shape: Shape) -> str:
    return "small" if shape.rows < 3000 else "large"


def learned_starts(family: str, shape: Shape) -> list[Params]:
    """Changes to the family's default, in the order of their gain per second."""
    return _stored()[family][size_of(shape)]


@cache
def _stored() -> dict[str, dict[str, list[Params]]]:
    return json.loads(FILE.read_text(encoding="utf-8"))
