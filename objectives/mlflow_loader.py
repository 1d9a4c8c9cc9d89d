"""What MLflow imports to load a model that `bakeoff export --format mlflow` wrote."""

from dataclasses import dataclass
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
    return _PyfuncModel(load_model(path, trust=(model_config or {}).get("trust", ())))
