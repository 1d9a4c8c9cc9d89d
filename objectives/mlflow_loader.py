"""What MLflow imports to load a model that `bakeoff export --format mlflow` wrote."""

from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from .model import Model, load_model


@dataclass(frozen=True)
class _PyfuncModel:
    model: Model

    def predict(self, rows: Any, params: Any = None) -> Any:
        return self.model.predictions(rows).announced()

    def get_raw_model(self) -> Model:
        return self.model


def _load_pyfunc(path: str, model_config: dict[str, Any] | None = None) -> _PyfuncModel:
    config = model_config or {}
    for name in config.get("modules", ()):  # A predictor of the user's is known once its class is defined.
        import_module(name)
    model = load_model(path, trust=config.get("trust", ()))
    _leave_csv_cells_as_text(model.needed_columns)
    return _PyfuncModel(model)


def _leave_csv_cells_as_text(columns: list[str]) -> None:
    """For open types, MLflow's server lets pandas guess, and the codes 2.10 and 2.1 would become one."""
    import pandas as pd
    from mlflow.pyfunc import scoring_server
    from mlflow.types.schema import AnyType

    parse = scoring_server.parse_csv_input

    def parse_csv_input(csv_input: Any, schema: Any = None) -> Any:
        is_ours = schema and schema.input_names() == columns
        if is_ours and all(isinstance(kind, AnyType) for kind in schema.input_types()):
            with suppress(ValueError):  # MLflow words the error.
                return pd.read_csv(csv_input, dtype=str, keep_default_na=False)
            csv_input.seek(0)
        return parse(csv_input, schema)

    scoring_server.parse_csv_input = parse_csv_input
