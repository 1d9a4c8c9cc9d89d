"""Score models on labelled rows."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...objectives.errors import InputError
from ...objectives.read_options import ReadOptions
from ...objectives.scoring.deciding import Decision
from ..records.claims import open_model

if TYPE_CHECKING:
    from ...objectives.scoring.result import Score
    from ..records.stored import Storage


def score(
    models: Any,
    rows: Any,
    *,
    by: str | Sequence[str] | None = None,
    threshold: float | None = None,
    top: str | float | None = None,
    label: Any = None,
    options: ReadOptions | None = None,
    storage: "Storage" = None,
    trust: Sequence[str] = (),
) -> "Score":
    """Score a model on labelled rows, and test its verdict's claim. Rows that it has learnt are left out.

    Args:
        models: A study, a study's name or an exported file; or a list of them, to compare row by row.
        rows: A file or a data frame with the target's column; for clips or images, a folder of classes.
        by: Columns by whose segments to break the first model's score down.
        threshold: Decide at this probability instead.
        top: Or flag the likeliest rows: a share such as "5%" or 0.05, or a count.
        label: The class that those two look for; of two, by default the positive one.
        options: How to read an ambiguous file.
        storage: Where the studies that are named are.
        trust: Your own classes that the models may load.

    Returns:
        The usual `metrics` with their intervals, the `claim`, and any `segments` and `rivals`.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> from bakeoff import objectives, studies
        >>> wine = load_wine(as_frame=True).frame
        >>> problem = objectives.Table(wine[::2], "target", models=["ridge"])
        >>> found = studies.score(studies.tune(problem, trials=1, workers=0, progress=False), wine)
        >>> found.rows, found.left_out, found.metrics["accuracy"]["score"] > 0.9
        (89, 89, True)
    """
    from ...objectives.scoring.assessment import assess

    decision = Decision(threshold=threshold, top=top, label=label)
    if not isinstance(models, list | tuple):
        models = [models]
    opened: dict[str, Any] = {}
    for source in models:
        name, model = _named_model(source, storage, trust)
        if name in opened:
            name = f"{name} ({len(opened) + 1})"
        opened[name] = model
    if not opened:
        raise InputError("Name a model to score.")
    segment_columns = [by] if isinstance(by, str) else list(by or ())
    return assess(opened, rows, segment_columns, decision, options)


def _named_model(source: Any, storage: "Storage", trust: Sequence[str]) -> tuple[str, Any]:
    """The name and the model of a study, of a study's name or of an exported file."""
    if isinstance(source, str | os.PathLike):
        return Path(source).name, open_model(source, storage, trust, with_rows=True)
    if hasattr(source, "stored"):  # A `Study`, which is too slow to import here.
        return source.name, source.stored.model_with_its_rows()
    raise InputError(f"Give a study, its name or an exported file to score, not {source!r:.60}.")
