"""Open a study's model or an exported one, with what its verdict claims of it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...objectives.kinds import traits_of
from ...objectives.model import load_model, model_from_bytes

if TYPE_CHECKING:  # An exported file opens without the database and its libraries.
    from .stored import Storage, StoredStudy

TRAINING_ROWS = "training rows"


def claim_of(study: "StoredStudy", *, with_rows: bool = True) -> dict[str, Any] | None:
    """The fields of the winner's `Claim`, or None for a kind of study that labels cannot test."""
    from ..verdict.record import HELD_OUT

    spec = study.record.spec
    verdict = study.verdict
    traits = traits_of(spec["kind"])
    if not traits.has_labels:
        return None
    claim = {name: verdict[name] for name in ("metric", "score", "interval", "positive", "costs")}
    claim["quantile"] = spec["problem"].get("quantile")
    if traits.has_columns:
        claim["target"] = spec["problem"]["target"]
    if verdict.split and verdict.split["by"] == "group":
        claim["group"] = verdict.split["columns"][0]
    if not with_rows:
        return claim

    if rows := study.unpacked(TRAINING_ROWS):
        claim["learnt"] = rows["hashes"]
        claim["features"] = rows["features"]
        claim["rounded"] = rows.get("rounded", [])
    else:
        held_out = study.unpacked(HELD_OUT) or {}
        claim["learnt"] = held_out.get("learnt")
    return claim


def model_of(study: "StoredStudy", trust: Sequence[str] = (), *, with_rows: bool = False) -> Any:
    """The winner's model with its claim. `with_rows` adds the hashes of the rows that it has learnt from."""
    model = model_from_bytes(study.model_bytes(), trust=trust)
    if claim := claim_of(study, with_rows=with_rows):
        model.take_claim(claim)
    return model


def is_model_file(name: str | os.PathLike[str], storage: "Storage") -> bool:
    """Whether `name` is the path of an exported model, rather than the name of a study."""
    if not isinstance(name, str):
        return True
    has_suffix = name.endswith(".bakeoff")
    if has_suffix and Path(name).is_file():
        return True
    from .stored import names

    looks_like_a_file = Path(name).is_file() or has_suffix
    return looks_like_a_file and name not in names(storage=storage)


def open_model(name: Any, storage: "Storage", trust: Sequence[str], *, with_rows: bool = False) -> Any:
    """The model in the exported file `name`, or the winner of the study of that name."""
    if is_model_file(name, storage):
        return load_model(name, trust=trust)
    from .stored import StoredStudy

    return model_of(StoredStudy(name, storage), trust, with_rows=with_rows)
