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
    """Score a model on labelled rows, and test whether it does as well as its verdict claimed.

    Rows that any of the models has learnt from are left out.

    Args:
        models (Study, str, Path or list): A study, a study's name or an exported file. Give a list to compare
            the others with the first, row by row.
        rows (str, Path or DataFrame): A table with the target's column. For clips or images, a folder with a
            subfolder for each class.
        by (str or list of str, optional): Columns by which to break the first model's score down.
        threshold (float, optional): Predict the class `label` wherever its probability is above this, from 0
            to 1. Default: the model's own rule.
        top (str, float or int, optional): Instead of a threshold, predict the class `label` for its likeliest
            rows only: a share such as "5%" or 0.05, or a count.
        label (optional): The class that `threshold` and `top` are about. Of two classes, so are precision,
            recall and F1. Default: of two classes, the positive one.
        options (ReadOptions, optional): How to read an ambiguous file. Default: all is inferred.
        storage (str or Path, optional): The SQLite file or database URL of studies that are given by name.
            Default: the variable `BAKEOFF_STORAGE`, or else bakeoff.db in the current folder.
        trust (list of str, optional): The full names of your own classes that the models may load.

    Returns:
        A `Score`, with the usual `metrics` and their intervals, the `claim`, and any `segments` and `rivals`.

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
