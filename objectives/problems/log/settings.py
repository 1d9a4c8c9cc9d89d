"""What a user can say about a log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from ...decisions.columns import LogColumns
from ...read_options import ReadOptions
from ...settings import Option, Settings, SplitSeed, in_python


@dataclass(frozen=True, kw_only=True)
class LogSettings(Settings, LogColumns):
    """Find a policy that beats the one that wrote a log. With no budget it runs for 60 s."""

    source: Annotated[Any, Option("The log, with a row for each action taken.", "FILE", role="input")] = (
        field(kw_only=False)
    )
    items: Annotated[Any, Option("Features of the actions, a row for each.", "FILE", role="input")] = None
    policies: Annotated[
        Sequence[str] | None, Option("The contenders; by default all.", "A,B", role="contenders")
    ] = None
    split_seed: SplitSeed = 0
    options: Annotated[ReadOptions | None, Option("How to read an ambiguous file.", role="run")] = None

    @classmethod
    def upgraded(cls, spec: Mapping[str, Any]) -> dict[str, Any]:
        if "columns" in spec:  # Spec 1.
            items = (spec["items"] or in_python()) if spec["has_items"] else None
            spec = {**spec, **spec["columns"], "source": spec["data"] or in_python(), "items": items}
        unordered = {name: sorted(spec[name]) for name in ("context", "drop") if spec.get(name)}
        return super().upgraded({**spec, **unordered})
